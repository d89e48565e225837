import type { Driver, Move, Step } from "../driver.ts";
import { planning, shell, startGemini } from "./gemini.ts";

function movesFor(step: Step) {
  switch (step.kind) {
    case "command":
      return [shell(step.command)];
    case "edit": {
      const input = { file_path: step.path, instruction: "Change it", old_string: step.old, new_string: step.new };
      return [{ tool: "replace", input }];
    }
    case "tool":
      return [{ tool: "mcp_tiny_echo", input: { text: step.text } }];
    case "plan":
      return planning(step.plan);
    default:
      return [step.message];
  }
}

function replyFor(move: Move) {
  if (move.kind === "read") return { tool: "read_file", input: { file_path: move.path } };
  return move.kind === "hold" ? async () => replyFor(await move.until()) : movesFor(move as Step)[0];
}

export const driver: Driver = {
  title: "Gemini CLI",
  cards: ["command", "edit", "tool", "plan"],
  takesReasons: true,
  stoppable: true,
  leavesSandbox: false,
  givesNoReason: true,
  runs: {
    orders: ["message", "stop", "plan"],
    children: false,
    exitStatuses: false,
    hidesResults: true,
    inEditor: true,
    photos: "attached",
  },
  async launch(sandbox) {
    const { editor, model, turn, mode } = await startGemini(sandbox);
    let ended: Promise<string>;
    return {
      async begin(step) {
        if (step.kind === "plan") await editor.request("session/set_mode", { modeId: "plan" });
        ended = turn(...movesFor(step));
      },
      prompted: editor.prompted,
      answerAtDesk: async (yes) => (await editor.prompted()).pick(yes ? "allow_once" : "reject_once"),
      finished: async () => void (await ended),
      received: model.received,
      settings: async () => mode(),
      callMs: model.callMs,
      steering: {
        script: (prompt, ...moves) => model.script(prompt, ...moves.map(replyFor)),
        async submit(prompt) {
          ended = editor.say(prompt);
        },
        userTexts: () => model.userTexts(),
        images: () => model.images(),
      },
    };
  },
};
