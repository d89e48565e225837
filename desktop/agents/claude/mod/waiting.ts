import { visible } from "../../../../shared/text.ts";
import type { WaitingPrompt } from "../../core/prompt.ts";
import type { HookCall, PermissionEvent } from "./api.ts";
import { isWindows } from "./installed.js";
import type { Session } from "./session.ts";
import { NOTICE_MS } from "./terminal.ts";

/** A rule or a grant answers within this time, so the work of a longer wait starts only after it. */
const QUICK_ANSWER_MS = 100;
/** Time for Claude Code to draw a dialog of its own. */
const DRAW_MS = 200;
const IDLE_PROGRAM = isWindows ? ["ping", "-n", "31", "127.0.0.1"] : ["sleep", "30"];

/** A question of Sayso's in the terminal, in place of a dialog that Claude Code does not show while a hook waits. */
export interface DeskQuestion {
  question: string;
  options: { label: string; description: string }[];
}

const openQuestions = new Set<{ question: string }>();

/** Sayso's own question raises a `PermissionRequest` like any other, and must get no card. */
export function isDeskQuestion({ tool_name, tool_input }: PermissionEvent): boolean {
  const asked = (tool_input as { questions?: { question?: unknown }[] } | null)?.questions?.[0]?.question;
  return tool_name === "AskUserQuestion" && [...openQuestions].some(({ question }) => question === asked);
}

/** Whether a hook may wait for an answer, although that delays Claude Code's own dialog or denial. */
export async function mayBlock({ host, run }: Session): Promise<boolean> {
  if (!host.isInteractive && (await host.option("permission-prompts")) === "none") return false;
  return run.isDaemonUp();
}

/**
 * Holds a hook until the prompt is over or Claude Code stops waiting. If `question` is answered first, it resolves to
 * what was picked or typed there, or to "" if the question was dismissed.
 */
export async function waitForAnswer(
  session: Session,
  prompt: WaitingPrompt,
  hook: HookCall,
  question?: DeskQuestion,
): Promise<string | undefined> {
  const { engine, host, terminal } = session;
  const over = new AbortController();
  const signal = AbortSignal.any([over.signal, hook.signal]);
  const meanwhile = async (): Promise<string> => {
    await engine.clock.sleep(QUICK_ANSWER_MS, { signal: hook.signal });
    signal.throwIfAborted();
    if (!host.isAttended) announceWait(session, prompt, signal).catch(() => {});
    return Promise.race([
      keepHookAlive(session, hook, signal),
      ...(question ? [askAtDesk(session, question, signal)] : []),
    ]);
  };
  const picked = await terminal
    .whileCardIsOut(Promise.race([prompt.over.then(() => undefined), meanwhile()]))
    .catch(() => undefined);
  over.abort();
  // The call's end usually says why. If nothing does, the hook was cut off, and no answer can reach Claude Code now.
  if (hook.signal.aborted) host.later(NOTICE_MS, () => prompt.withdrawNow("The run stopped waiting."));
  return picked;
}

/** The user has asked for Claude Code's own dialog, which Sayso cannot answer once it is up. */
export function handToDesk({ run }: Session, prompt: WaitingPrompt): void {
  prompt.settle({ type: "withdrawn", reason: "Opened at the desk." });
  run.update({ atDesk: true });
}

/** Under `claude -p` nothing shows that the run waits. Once its card is out, say so, or give up if nobody can answer. */
async function announceWait({ host, run }: Session, prompt: WaitingPrompt, signal: AbortSignal): Promise<void> {
  for (;;) {
    const { waiting, devices } = await host.daemon.call("status", {}, signal, Infinity);
    if (!waiting.some((card) => card.run.id === run.report.id)) await host.daemon.pause(QUICK_ANSWER_MS, { signal });
    else if (devices.some(({ may }) => may !== "view"))
      return host.print("Sayso: waiting for an answer on your device.");
    else return prompt.withdrawNow("No paired device can answer, so Claude Code went on without one.");
  }
}

/** While the daemon is down no request is in flight, so the hook's time runs out. An idle process stops that clock. */
async function keepHookAlive({ engine }: Session, hook: HookCall, signal: AbortSignal): Promise<never> {
  const lowMs = hook.budget.remainingMs - 2000;
  while (hook.budget.remainingMs >= lowMs) await engine.clock.sleep(1000, { signal });
  for (;;) {
    engine.process.run(IDLE_PROGRAM, { timeoutMs: 60_000 }).catch(() => {});
    await engine.clock.sleep(25_000, { signal });
  }
}

/** Asks only once the terminal has shown no dialog for a moment. */
async function askAtDesk(
  { engine, host, terminal }: Session,
  asked: DeskQuestion,
  signal: AbortSignal,
): Promise<string> {
  const question = { ...asked, question: visible(asked.question), header: "Sayso", multiSelect: false };
  openQuestions.add(question);
  try {
    for (;;) {
      const { changes } = terminal;
      await engine.clock.sleep(DRAW_MS, { signal });
      if (terminal.waitingFor || changes !== terminal.changes) continue;
      const call = { tool: "AskUserQuestion", input: { questions: [question] } };
      const { result } = await engine.agent.call(call, { signal }).catch(() => ({ result: undefined }));
      signal.throwIfAborted();
      // Claude Code can be set to go on from a question that nobody answers, and that is no answer.
      if (result?.afkTimeoutMs === undefined) return Object.values(result?.answers ?? {})[0] ?? "";
    }
  } finally {
    // Its `PermissionRequest` may still be on the way.
    host.later(NOTICE_MS, () => openQuestions.delete(question));
  }
}
