import { oneLine } from "../../../../shared/text.ts";
import type { ElicitationReply, HookCall, Input } from "./api.ts";
import { isTooLarge } from "./daemon.ts";
import { readElicitation } from "./requests.ts";
import type { Session } from "./session.ts";
import { handToDesk, mayBlock, waitForAnswer } from "./waiting.ts";

const SHOW = { label: "Answer here", description: "Open it in this terminal, and take it off your devices." };
const DECLINE = { label: "Decline", description: "Tell the server no." };

/** Time for Claude Code to draw its own dialog, as it does if it has not taken a reply. */
const DIALOG_MS = 400;

/** What to do when a server says that a sign-in is complete, by the id of its elicitation. */
const signIns = new Map<string, () => void>();

/** Claude Code gives the elicitation's id only inside the notification's text. */
export function signedIn(message: string): void {
  for (const [id, finish] of signIns) if (message.endsWith(` ${id} complete`)) finish();
}

/** Raises a card for an MCP server's form or link, and gives the reply. With none, Claude Code opens its own dialog. */
export async function elicit(session: Session, event: Input, hook: HookCall): Promise<ElicitationReply | undefined> {
  const { engine, host, run, terminal } = session;
  for (const call of session.calls.values()) call.mayHoldAnswer ||= call.tool.startsWith("mcp__");
  const parsed = readElicitation(event);
  if ("problem" in parsed) return void run.unreadable(parsed.problem);
  // A hook of the user's may answer it, and a mod cannot see whether one has.
  const hasOwnHook = (await engine.settings.read({ key: "hooks" }))?.Elicitation?.length;
  if (hasOwnHook || isTooLarge(parsed.request) || !(await mayBlock(session))) return undefined;

  await host.reportFolder(run);
  const prompt = run.raise(parsed.request);
  const id = String(event.elicitation_id);
  let isSignedIn = false;
  signIns.set(id, () => {
    isSignedIn = true;
    prompt.settle({ type: "withdrawn", reason: "The sign-in is complete." });
  });
  const question = `The MCP server ${event.mcp_server_name} asks: ${oneLine(String(event.message))}`;
  const atDesk = host.isAttended ? { question, options: [SHOW, DECLINE] } : undefined;
  const picked = await waitForAnswer(session, prompt, hook, atDesk);
  signIns.delete(id);

  if (isSignedIn) return { action: "accept" };
  if (picked === DECLINE.label) return prompt.answeredAtDesk("declined").then(() => ({ action: "decline" }));
  if (picked !== undefined) return void handToDesk(session, prompt);
  const { decision } = prompt;
  if (!decision || hook.signal.aborted) {
    return void prompt.settle({ type: "withdrawn", reason: "The run stopped waiting." });
  }
  host.later(DIALOG_MS, () => prompt.settle({ type: terminal.hasDialogWithoutCard ? "unknown" : "resumed" }));
  if (decision.kind !== "accept") return { action: "decline" };
  return { action: "accept", content: parsed.request.kind === "form" ? decision.values : undefined };
}
