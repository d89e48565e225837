import { type Driver, FORM, LINK, todoStatuses } from "../driver.ts";
import { COMMAND_PROMPT, installCodex, PLAN_PROMPT } from "./launch.ts";
import { escalate, exec, mcpCall, patch, proposal } from "./model.ts";

const moves = {
  command: ({ command }) => escalate(command),
  edit: (edit) => patch(`*** Update File: ${edit.path}`, "@@", `-${edit.old}`, `+${edit.new}`),
  tool: ({ text }) => mcpCall("echo", { text }),
  form: () => mcpCall("form", FORM),
  link: () => mcpCall("link", LINK),
  question: ({ text, options }) => ({
    tool: "request_user_input",
    input: {
      questions: [
        {
          id: "choice",
          header: "Choice",
          question: text,
          options: options.map((label) => ({ label, description: label })),
        },
      ],
    },
  }),
  plan: ({ plan }) => proposal(plan),
  turn: ({ message }) => message,
  read: ({ path }) => exec(`cat ${path}`),
  todo: ({ items }) => ({
    tool: "update_plan",
    input: { plan: items.map(({ text, state }) => ({ step: text, status: todoStatuses[state] })) },
  }),
  child({ task, words }, model) {
    model.script(task, words);
    return { namespace: "multi_agent_v1", tool: "spawn_agent", input: { message: task } };
  },
  hold: (move, model) => async () => stepFor(await move.until(), model),
};

const stepFor = (move, model) => moves[move.kind](move, model);

export const driver: Driver = {
  title: "Codex",
  cards: ["command", "edit", "tool", "question", "form", "link", "plan"],
  takesReasons: true,
  stoppable: true,
  leavesSandbox: true,
  runs: {
    orders: ["message", "stop", "plan"],
    children: true,
    exitStatuses: true,
    todos: true,
    photos: "attached",
    taskAgent: "codex",
  },

  async launch(sandbox) {
    const { model, open } = await installCodex(sandbox);
    const attached = await sandbox.sayso(["attach", "codex"]);
    if (attached.code !== 0) throw new Error(attached.stderr);
    const { terminal, begin, finished, enterPlanMode, settings, submit, typeDraft, clear } = await open();
    // Codex tells a second client a session's settings only once it has had a turn.
    await begin();
    await finished();
    return {
      async begin(step) {
        if (step.kind === "plan") await enterPlanMode();
        await begin(moves[step.kind](step));
        // A popup that came late would swallow the next prompt.
        if (step.kind === "plan") await terminal.shows(PLAN_PROMPT);
      },
      prompted: () => terminal.shows(COMMAND_PROMPT),
      answerAtDesk: (yes) => terminal.press(yes ? "y" : "Escape"),
      finished,
      received: model.received,
      settings,
      callMs: model.callMs,
      steering: {
        script: (prompt, ...all) => model.script(prompt, ...all.map((move) => stepFor(move, model))),
        submit,
        userTexts: model.userTexts,
        images: model.images,
        typeDraft,
        clear,
      },
    };
  },
};
