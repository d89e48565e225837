import * as v from "valibot";
import type { TodoItem } from "../../../../shared/step.ts";
import { read, todoList } from "../../core/payload.ts";
import type { ToolResult } from "./api.ts";
import type { OpenCall } from "./calls.ts";

const Text = v.optional(v.string());
const Created = v.object({ task: v.object({ id: v.string(), subject: v.string() }) });
const Update = v.object({ taskId: v.string(), subject: Text, status: Text });
const WholeList = v.object({ todos: v.array(v.object({ content: v.string(), status: v.string() })) });

export const isTodoTool = (tool: string): boolean => ["TaskCreate", "TaskUpdate", "TodoWrite"].includes(tool);

/** The agent's to-do list, as its calls have built it. */
export class TodoList {
  #items = new Map<string, { content: string; status?: string }>();

  /** Gives the list after a call that has succeeded. */
  after({ input, agentId }: OpenCall, { result }: ToolResult): TodoItem[] {
    const [created, update, whole] = [read(Created, result), read(Update, input), read(WholeList, input)];
    if (created) this.#items.set(created.task.id, { content: created.task.subject });
    const item = update && this.#items.get(update.taskId);
    if (item) Object.assign(item, { content: update.subject ?? item.content, status: update.status ?? item.status });
    if (update?.status === "deleted") this.#items.delete(update.taskId);
    // A child agent shares the tasks, but its `TodoWrite` makes a list of its own.
    if (whole && !agentId) this.#items = new Map(whole.todos.map((todo, index) => [`${index}`, todo]));
    return todoList([...this.#items.values()]);
  }
}
