import type { Driver, Step } from "../driver.ts";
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

export const driver: Driver = {
  title: "Gemini CLI",
  cards: ["command", "edit", "tool", "plan", "turn"],
  takesReasons: true,
  takesReplies: false,
  stoppable: true,
  leavesSandbox: false,
  givesNoReason: true,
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
    };
  },
};
