// The program that Codex runs before each call, with Sayso's home as its argument. It applies Deny and Ask rules, and
// never allows anything: when it prints nothing, Codex goes on by its own settings.
import { json } from "node:stream/consumers";
import * as v from "valibot";
import type { Call } from "../../../shared/request.ts";
import { messageOf } from "../../../shared/text.ts";
import { Arguments } from "../../../shared/tool.ts";
import { Client } from "../../client/client.ts";
import { findHome } from "../../client/home.ts";
import { nodeRuleCheck } from "../core/node-rules.ts";
import { mustRead, patchedPaths, read, unseenChanges } from "../core/payload.ts";
import type { Objection } from "../core/rules.ts";
import { AttachedRun } from "../core/run.ts";
import { findCodexHome } from "./homes.ts";
import { TITLE } from "./settings.ts";

const Event = v.object({ session_id: v.string(), cwd: v.string(), tool_name: v.string(), tool_input: v.unknown() });
type Event = v.InferOutput<typeof Event>;
const WithCommand = v.object({ command: v.string() });

/** Tools that only speak to the user. */
const CHAT_TOOLS = /^(request_user_input|update_plan)/;
/** The names by which rules know Codex's tools. */
const toolNames = new Map([
  ["view_image", "Read"],
  ["spawn_agent", "Agent"],
]);

/** A hook gets the tool `echo` of the server `my-server` as `mcp__my_server__echo`. */
const spellTool = (name: string): string => name.replace(/[^\w*]/g, "_");

const home = findHome(process.argv[2]);
const client = new Client(home);

function callOf({ tool_name: tool, tool_input: input, cwd }: Event): Call {
  if (tool === "Bash") return { kind: "command", tool, cwd, ...mustRead(WithCommand, "PreToolUse", input) };
  if (tool !== "apply_patch") return { kind: "tool", tool: toolNames.get(tool) ?? tool, input: read(Arguments, input) };
  const patch = mustRead(WithCommand, "PreToolUse", input).command;
  const changes = unseenChanges(patchedPaths({ patchText: patch }));
  const call = { tool: "Edit", cwd, input: { patch } };
  return changes.length > 0 ? { kind: "edit", changes, ...call } : { kind: "tool", ...call };
}

/** The model can give a command any folder, so a project's rules hold if either it or the session is in that project. */
async function objectionTo(call: Call): Promise<Objection | undefined> {
  const objections: (Objection | undefined)[] = [];
  for (const folder of new Set([process.cwd(), call.cwd ?? process.cwd()])) {
    const rules = nodeRuleCheck(home, () => folder, spellTool);
    await rules.refresh();
    objections.push(rules.judge(call));
  }
  return objections.find((each) => each?.verdict === "deny") ?? objections.find(Boolean);
}

/** This process knows less than the daemon's adapter, so it reports under a run of its own in the same session. */
function openRun(session: string, label?: string): AttachedRun {
  return new AttachedRun(client, {
    session,
    agent: TITLE,
    agentHome: findCodexHome(),
    cwd: process.cwd(),
    coverage: "One call that matches a Deny or Ask rule.",
    single: true,
    control: { type: "attached", mode: "default", label: label ?? "mode unknown" },
  });
}

/** Codex takes no "ask" from a hook, so the call waits here for a card's answer. */
async function askAbout(call: Call, session: string, reason: string): Promise<string | undefined> {
  const status = await client.call("status", {}).catch(() => undefined);
  const run = openRun(session, status?.runs.find(({ id }) => id === session)?.mode);
  const decision = await run.ask({ ...call, forced: reason });
  await run.end("The call is over.");
  if (decision.kind === "allow") return undefined;
  if (decision.kind === "deny") return `That request was denied${decision.reason ? `: ${decision.reason}` : "."}`;
  return `${reason} Nobody could be asked, so the call was denied. ${"reason" in decision ? decision.reason : ""}`;
}

/** Why the call must not run, if it must not. */
async function refusalOf(event: Event): Promise<string | undefined> {
  if (CHAT_TOOLS.test(event.tool_name)) return undefined;
  const call = callOf(event);
  const objection = await objectionTo(call);
  if (!objection) return undefined;
  const session = `codex:${event.session_id}`;
  if (objection.verdict === "ask") return askAbout(call, session, objection.reason);
  const run = openRun(session);
  run.denied(call, "rule", objection.reason);
  await run.end("The call was denied.");
  return objection.reason;
}

/** A call that cannot be read might be one that a rule bans. */
async function refusalOfUnreadable(error: unknown): Promise<string | undefined> {
  const rules = nodeRuleCheck(home, () => process.cwd());
  await rules.refresh();
  if (rules.isEmpty) return undefined;
  const problem = error instanceof SyntaxError ? "PreToolUse: could not read its body" : messageOf(error);
  await client.call("unreadable", { agent: TITLE, problem }).catch(() => {});
  return `Sayso cannot apply your rules to this call, so it is denied. ${problem}. Run: sayso doctor`;
}

const refusal = await json(process.stdin)
  .then((event) => refusalOf(mustRead(Event, "PreToolUse", event)))
  .catch(refusalOfUnreadable);
if (refusal) {
  const output = { hookEventName: "PreToolUse", permissionDecision: "deny", permissionDecisionReason: refusal };
  // Codex waits for the exit, which a report to a suspended daemon would delay.
  process.stdout.write(JSON.stringify({ hookSpecificOutput: output }), () => process.exit());
}
