import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { startMcpServer } from "../../support/mcp-server.ts";
import { type Driver, FORM, LINK, type Move, type Step, todoStatuses } from "../driver.ts";
import { allowTasks, attachUnchecked, startClaude, withServer } from "./launch.ts";
import { startModel } from "./model.ts";

const PROMPT = "Do you want to proceed?";

/** The model's steps for a turn. The last is the one that the turn is about. */
function stepsFor(model, step: Step) {
  switch (step.kind) {
    case "command":
      return [model.call("Bash", { command: step.command })];
    case "edit":
      return [
        model.call("Read", { file_path: step.path }),
        model.call("Edit", { file_path: step.path, old_string: step.old, new_string: step.new }),
      ];
    case "tool":
      return [model.call("mcp__tiny__echo", { text: step.text })];
    case "question": {
      const options = step.options.map((label) => ({ label, description: "An option" }));
      const questions = [{ question: step.text, header: "Choice", options, multiSelect: false }];
      return [model.call("AskUserQuestion", { questions })];
    }
    case "form":
      return [model.call("mcp__tiny__form", FORM)];
    case "link":
      return [model.call("mcp__tiny__link", LINK)];
    case "plan":
      return model.plan(step.plan);
    case "turn":
      return [step.message];
  }
}

/** The calls that make a session's first to-do list. */
function todoCalls(model, items) {
  return items.flatMap(({ text, state }, index) => [
    model.call("TaskCreate", { subject: text, description: "" }),
    model.call("TaskUpdate", { taskId: `${index + 1}`, status: todoStatuses[state] }),
  ]);
}

/** The model's steps for one move of a longer turn. */
function stepsOfMove(model, move: Move) {
  switch (move.kind) {
    case "read":
      return [model.call("Read", { file_path: move.path })];
    case "edit":
      return stepsFor(model, move).slice(1);
    case "child":
      model.script(move.task, move.words);
      return [model.call("Agent", { description: "Helper", prompt: move.task })];
    case "todo":
      return todoCalls(model, move.items);
    case "hold":
      return [async () => stepsOfMove(model, await move.until())];
    default:
      return stepsFor(model, move);
  }
}

/** `words` are further arguments for `claude`. */
export const driverWith = (words): Driver => ({
  title: "Claude Code",
  cards: ["command", "edit", "tool", "question", "form", "link", "plan"],
  takesReasons: true,
  stoppable: true,
  leavesSandbox: false,
  runs: {
    orders: ["message", "stop", "plan", "compact", "freshContext"],
    children: true,
    todos: true,
    exitStatuses: true,
    photos: "path",
    taskAgent: "claude",
  },

  async launch(sandbox) {
    const model = await startModel(sandbox);
    const mcp = await startMcpServer(sandbox);
    await attachUnchecked(sandbox);
    allowTasks(sandbox, model, words);
    const claude = await startClaude(sandbox, model, {
      words: [...withServer(mcp), ...words],
      env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: "1" },
    });
    const files = [
      join(sandbox.env.CLAUDE_CONFIG_DIR, "settings.json"),
      join(sandbox.project, ".claude/settings.local.json"),
    ];
    let call: ReturnType<typeof model.call>;
    let textsBefore = 0;
    let mode = "";

    return {
      async begin(step) {
        if (step.kind === "plan") await claude.enter("plan");
        mode = await claude.mode();
        const steps = stepsFor(model, step);
        call = steps.at(-1);
        await claude.begin(...steps);
        textsBefore = model.userTexts().length;
      },
      prompted: () => claude.shows(PROMPT),
      answerAtDesk: (yes) => claude.answer(PROMPT, yes ? "1" : "Escape"),
      finished: claude.idle,
      received: () => [call.result?.text ?? [], model.userTexts().slice(textsBefore)].flat().join("\n"),
      settings: async () => ({
        mode: (await claude.mode()) ?? mode,
        files: files.filter(existsSync).map((file) => readFileSync(file, "utf8")),
      }),
      callMs: () => call.result.at - call.sentAt,
      steering: {
        script: (prompt, ...moves) => model.script(prompt, ...moves.flatMap((move) => stepsOfMove(model, move))),
        submit: claude.submit,
        userTexts: model.allTexts,
        images: model.images,
        typeDraft: claude.typeDraft,
        clear: () => claude.submit("/clear"),
      },
    };
  },
});

export const driver = driverWith([]);
