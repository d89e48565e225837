import type { Announcements, HookCall, HookGroup, Input, On, PermissionEvent, ToolResult } from "./api.ts";
import { approve } from "./approvals.ts";
import { argumentsOf, OpenCall } from "./calls.ts";
import { elicit, signedIn } from "./elicitations.ts";
import { engineOf } from "./engine.ts";
import { Forwarding } from "./forwarding.ts";
import { Host } from "./host.ts";
import { Rules } from "./rules.ts";
import { Session } from "./session.ts";
import { isDeskQuestion } from "./waiting.ts";

/** Time for Claude Code to record a session's new name. */
const RENAME_MS = 300;

const OWN_HOOK =
  "A PermissionRequest hook in Claude Code's settings handles this call. Under an organization's settings, " +
  "Sayso cannot wait for your answer without delaying that hook's decision.";

let host: Host | undefined;
let rules: Rules | undefined;
let forwarding: Forwarding | undefined;
let session: Session | undefined;
let opening: Promise<Session> | undefined;
let previousRun: string | undefined;
let getsClassicEvents = false;

/** The session, which is opened again after `/clear`, `/resume` or `/branch` has ended it. */
async function currentSession(id?: string): Promise<Session | undefined> {
  if (!host || session) return session;
  opening ??= Session.open(host, id, previousRun).finally(() => {
    opening = undefined;
  });
  session = await opening;
  return session;
}

/** Call it before `next` in every `classic.*` hook, so that the command hook does not bring the same event again. */
async function stopForwarding(): Promise<void> {
  getsClassicEvents = true;
  await forwarding?.setEnabled(false);
}

const announced: { [Name in keyof Announcements]: (event: Announcements[Name]) => unknown } = {
  SessionStart: ({ session_id }) => currentSession(session_id),
  Interrupt: ({ source, reason }) => source === "user" && session?.turns.interrupted(reason),
  PermissionDenied: ({ tool_use_id: id, tool_name: tool, tool_input: input, reason }) =>
    session?.autoDenied(session.calls.get(id) ?? new OpenCall(id, tool, input), "mode", `Auto mode: ${reason}`),
  Notification: ({ notification_type, message }) => {
    if (notification_type === "elicitation_complete") signedIn(message);
    if (session && notification_type === "worker_permission_prompt") session.terminal.isTeammateAsking = true;
  },
};

async function announce<Name extends keyof Announcements>(
  name: Name,
  event: Announcements[Name],
  next: (event: Announcements[Name]) => Promise<unknown>,
): Promise<unknown> {
  await stopForwarding();
  await announced[name](event);
  return next(event);
}

/** Whether a group of `PermissionRequest` hooks in settings could decide a call of this tool. */
function mayDecide({ matcher, hooks = [] }: HookGroup, tool: string): boolean {
  const isNames = /^[\w|, -]+$/.test(matcher ?? "");
  const matches =
    !matcher || matcher === "*" || (isNames ? matcher.split(/ *[|,] */).includes(tool) : tool.match(matcher));
  return Boolean(matches) && hooks.some((hook) => !hook.async && !hook.asyncRewake);
}

/** Claude Code runs command hooks side by side, waits for them all, and takes the decision that came first. */
async function approveForwarded(current: Session, event: PermissionEvent, hook: HookCall): Promise<Input | undefined> {
  if (isDeskQuestion(event)) return undefined;
  const groups = (await current.engine.settings.read({ key: "hooks" }))?.PermissionRequest ?? [];
  if (groups.some((group) => mayDecide(group, event.tool_name))) {
    const call = current.calls.find(event);
    if (call) call.whyNoCard = OWN_HOOK;
    return undefined;
  }
  const decision = await approve(current, event, hook);
  return decision && { decision };
}

async function handleForwarded(event: Input, hook: HookCall): Promise<Input | undefined> {
  const name = event.hook_event_name;
  if (name === "PermissionRequest") return session && approveForwarded(session, event as never, hook);
  if (name === "Elicitation") return session && elicit(session, event, hook);
  await announced[name as keyof Announcements](event as never);
  return undefined;
}

function followSession(on: On): void {
  on("session.start", async ($, event, next) => {
    host = new Host(engineOf($), event.isInteractive);
    rules = new Rules(host.engine);
    // The folder cannot be made where Claude Code's settings are read-only. All else still works there.
    forwarding = await Forwarding.start(host, handleForwarded).catch(() => undefined);
    await forwarding?.setEnabled(!getsClassicEvents);
    // A message may start a turn as soon as the session is open, so its prompts must be able to reach the mod by then.
    await currentSession();
    return next(event);
  });
  on("session.end", async (_, event, next) => {
    const ended = session?.end();
    previousRun = session?.run.report.id ?? previousRun;
    session = undefined;
    forwarding?.expectEvent();
    await Promise.all([ended, ["clear", "resume"].includes(event.reason) || forwarding?.stop()]);
    return next(event);
  });
  on("state.set", { plugin: "engine", key: "mode" }, (_, event, next) => {
    session?.setMode(event.value);
    return next(event);
  });
  on("session.state", (_, event, next) => {
    forwarding?.expectEvent();
    session?.terminal.changed(event.waitingFor);
    return next(event);
  });
  on("session.measure", (_, event, next) => {
    session?.measured(event);
    return next(event);
  });
  on("command.run", (_, event, next) => {
    if (event.origin.kind === "composer") session?.turns.setNeedsDeskInput(false);
    return next(event).finally(() => event.command === "rename" && host?.later(RENAME_MS, () => session?.refresh()));
  });
  on("classic.SessionStart", (_, event, next) => announce("SessionStart", event, next));
  on("classic.Notification", (_, event, next) => announce("Notification", event, next));
}

function followTurns(on: On): void {
  on("prompt.submit", async (_, event, next) => {
    const current = await currentSession();
    current?.prompted(event);
    const result = await next(event);
    if (result.drop !== undefined && event.origin.kind === "composer") {
      current?.run.steps.note(`Claude Code did not take that prompt: ${result.drop}`);
    }
    return result;
  });
  on("session.append", { door: ["response", "note", "queue"] }, (_, event, next) => {
    if (event.message.content.some(({ type }) => type === "tool_use")) rules?.readAhead();
    session?.turns.appended(event);
    return next(event);
  });
  on("session.compact", { trigger: ["manual", "auto"] }, async (_, event, next) => {
    const result = await next(event);
    if (result.skip === undefined && !event.agentId) session?.run.compacted();
    return result;
  });
  on("turn.start", async (_, event, next) => {
    const current = await currentSession();
    if (event.agentId) current?.activity.childStarted(event.agentId, event);
    else current?.turns.started(event);
    return next(event);
  });
  on("turn.complete", (_, event, next) => {
    forwarding?.expectEvent();
    if (event.agentId) session?.activity.childEnded(event.agentId, event);
    else session?.turns.ended(event);
    session?.refresh();
    return next(event);
  });
  on("classic.Interrupt", (_, event, next) => announce("Interrupt", event, next));
}

/** Sayso's own calls, which carry out an order or ask at the desk, are neither judged nor reported. */
function followCalls(on: On): void {
  on("tool.call", async (_, event, next) => {
    const current = await currentSession();
    if (!current || !rules || next.origin.plugin === "sayso") return next(event);
    const call = new OpenCall(event.tool_use_id, event.tool, argumentsOf(event), event.agentId);
    let result: ToolResult = { isError: true };
    current.activity.callStarted(call);
    try {
      result = await rules.onCall(current, call, event, next);
      return result;
    } finally {
      current.activity.callEnded(call, result, current.run.turn.wasStopped);
      current.turns.callEnded(result);
    }
  });
  on("classic.PreToolUse", async (_, event, next) => {
    await stopForwarding();
    return session && rules ? rules.onPreToolUse(session, event, next) : next(event);
  });
  on("tool.check", async (_, event, next) => {
    const current = await currentSession();
    const isOwn = next.origin.plugin === "sayso";
    const check = await (current && rules && !isOwn ? rules.onCheck(current, event, next) : next(event));
    if (host && event.approver) host.isAttended = true;
    if (current?.calls.get(event.tool_use_id)?.sawPreToolUse === false) await forwarding?.setEnabled(true);
    if (check.decision === "ask") forwarding?.expectEvent();
    return check;
  });
  on("tool.run", async (_, event, next) => {
    if (event.tool.startsWith("mcp__")) forwarding?.expectEvent();
    const deny = session && next.origin.plugin !== "sayso" ? rules?.onRun(session, event) : undefined;
    return deny ? { deny } : next(event);
  });
  on("classic.PermissionDenied", (_, event, next) => announce("PermissionDenied", event, next));
}

function answerPrompts(on: On): void {
  on("classic.PermissionRequest", async (_, event, next) => {
    if (next.origin.plugin === "sayso") return {};
    await stopForwarding();
    const others = next(event);
    const theirs = others.then(({ decision }) => decision);
    const decision = session && (await approve(session, event, next, theirs));
    return { ...(await others), ...(decision && { decision }) };
  });
  on("classic.Elicitation", async (_, event, next) => {
    await stopForwarding();
    const reply = session && (await elicit(session, event, next));
    // Only a command hook can answer an elicitation. The plugin's own prints the event that it is handed here.
    return next(reply ? { ...event, hookSpecificOutput: { hookEventName: "Elicitation", ...reply } } : event);
  });
}

export function register(on: On): void {
  followSession(on);
  followTurns(on);
  followCalls(on);
  answerPrompts(on);
}
