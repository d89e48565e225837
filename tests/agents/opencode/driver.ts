import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type Driver, type Move, type Step, todoStatuses } from "../driver.ts";
import { bash, configFolder, planning, startOpencode } from "./launch.ts";

function movesFor(step: Step) {
  switch (step.kind) {
    case "command":
      return [bash(step.command)];
    case "edit":
      return [{ tool: "edit", input: { filePath: step.path, oldString: step.old, newString: step.new } }];
    case "tool":
      return [{ tool: "tiny_echo", input: { text: step.text } }];
    case "question": {
      const options = step.options.map((label) => ({ label, description: "A choice" }));
      return [{ tool: "question", input: { questions: [{ question: step.text, header: "Choice", options }] } }];
    }
    case "plan":
      return planning(step.plan);
    default:
      return [step.message];
  }
}

function replyFor(move: Move, model) {
  if (move.kind === "read") return { tool: "read", input: { filePath: move.path } };
  if (move.kind === "hold") return async () => replyFor(await move.until(), model);
  if (move.kind === "todo") {
    const todos = move.items.map(({ text, state }) => ({
      content: text,
      status: todoStatuses[state],
      priority: "low",
    }));
    return { tool: "todowrite", input: { todos } };
  }
  if (move.kind !== "child") return movesFor(move)[0];
  model.script(move.task, move.words);
  return { tool: "task", input: { description: "Look around", prompt: move.task, subagent_type: "general" } };
}

/** With these, only what `attach --ask` sets makes opencode ask about commands and edits. */
const stock = { permission: { "tiny_*": "ask" }, agent: undefined };

export const driver: Driver = {
  title: "opencode",
  cards: ["command", "edit", "tool", "question", "plan"],
  takesReasons: true,
  stoppable: true,
  leavesSandbox: false,
  runs: {
    orders: ["message", "stop", "plan", "compact", "freshContext"],
    children: true,
    exitStatuses: true,
    todos: true,
    photos: "attached",
    taskAgent: "opencode",
  },
  async launch(sandbox) {
    const { model, terminal, begin, finished, pickAgent, agent } = await startOpencode(sandbox, stock, ["--ask"]);
    return {
      async begin(step) {
        if (step.kind === "plan") await pickAgent("Plan");
        await begin(...movesFor(step));
      },
      prompted: () => terminal.shows("Allow once"),
      answerAtDesk: (yes) => terminal.press(yes ? "Enter" : "Escape"),
      finished,
      received: model.received,
      settings: async () => [await agent(), readFileSync(join(configFolder(sandbox), "opencode.json"), "utf8")],
      callMs: model.callMs,
      steering: {
        script: (prompt, ...moves) => model.script(prompt, ...moves.map((move) => replyFor(move, model))),
        submit: terminal.submit,
        userTexts: () => model.userTexts(),
        images: () => model.images(),
        async clear() {
          await terminal.submit("/new");
          await terminal.hides("▣");
        },
        async typeDraft(text) {
          await terminal.type(text);
          await terminal.shows(text);
          return async () => {
            await terminal.shows(text);
            await terminal.press("C-u");
            await terminal.hides(text);
          };
        },
      },
    };
  },
};
