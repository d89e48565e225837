import type { Call } from "../../../../shared/request.ts";
import { stopsTurn } from "../../core/prompt.ts";
import type { RuleCheck } from "../../core/rules.ts";
import { ASKED_IN_DEFAULT_MODE, effectiveRules } from "../permissions.ts";
import { permissionOf, translateCall } from "./calls.ts";
import type { Instance, RunningCall } from "./instance.ts";

/** A prompt that closes sooner than this was answered by the terminal's auto-approve, not by a person. */
const FASTEST_ANSWER_MS = 200;

const READING_TOOLS = ["read", "glob", "grep"];
const AFTER_PLAN = "This run asks first, since its plan was approved from a device.";

function refuse(running: RunningCall, reason: string): never {
  running.isRefused = true;
  throw new Error(reason);
}

/**
 * Applies the user's Deny and Ask rules to every call, with or without the daemon. A hook refuses a call by throwing,
 * and the model gets the message. A plugin cannot raise opencode's own prompt, so where opencode will not ask, the hook
 * waits for a card's answer instead. It keeps a run in default mode in the same way: opencode reads a session's own
 * rules only as a turn begins, and does not pass an "ask" on to subagents.
 */
export class Guard {
  readonly #instance: Instance;
  readonly #rules: RuleCheck;
  /** The calls that a person has allowed here, each as it then was. */
  readonly #allowed = new WeakMap<RunningCall, string>();

  constructor(instance: Instance, rules: RuleCheck) {
    this.#instance = instance;
    this.#rules = rules;
  }

  /** Runs before opencode's own permission check. */
  async beforeCall(running: RunningCall): Promise<void> {
    const { tool, sessionID } = running;
    // Prompts are refused before the turn is aborted, and in between the model may make one more call.
    if (this.#instance.sessions.of(sessionID)?.run.turn.wasStopped) refuse(running, "The user stopped this turn.");
    if (!READING_TOOLS.includes(tool) && this.#instance.sessions.predatesPlanOrder(sessionID)) {
      refuse(running, "The user has switched to plan mode, so this call was not made. Change nothing.");
    }
    await this.#check(running, (call) => this.#opencodeWillAsk(running, call));
  }

  /** Runs just before a command starts: after opencode's own prompt, if it had one, and after every plugin's rewrite. */
  beforeCommand(running: RunningCall): Promise<void> {
    const { prompt } = running;
    const isSure = prompt?.isAnsweredBySayso || this.#instance.options.promptsGoTo === "proxy";
    const wasAsked = prompt !== undefined && (isSure || Date.now() - prompt.at > FASTEST_ANSWER_MS);
    return this.#check(running, async () => wasAsked);
  }

  async #check(running: RunningCall, isAskedByOpencode: (call: Call) => Promise<boolean>): Promise<void> {
    await this.#rules.refresh();
    const { context, options, sessions } = this.#instance;
    const keepsDefaultMode = sessions.of(running.sessionID)?.keepsDefaultMode;
    if (this.#rules.isEmpty && !keepsDefaultMode) return;
    const call = translateCall(running, context) ?? { kind: "tool", tool: running.tool };
    const isUnreadable = running.tool === "bash" && call.kind !== "command";
    const objection = this.#rules.judge(call, isUnreadable ? "It could not read the command" : undefined);
    if (!objection && !(keepsDefaultMode && (await this.#isLooserThanDefault(running, call)))) return;
    const reason = objection?.reason ?? AFTER_PLAN;
    if (objection?.verdict === "deny") return this.#deny(running, call, reason);
    if (options.promptsGoTo === "nobody") return this.#deny(running, call, `${reason} Nobody can be asked.`);
    if (this.#allowed.get(running) === JSON.stringify(call) || (await isAskedByOpencode(call))) return;
    // Grants answer what default mode asks about, but never what an Ask rule does.
    await this.#ask(running, { ...call, forced: objection?.reason }, reason);
    this.#allowed.set(running, JSON.stringify(call));
  }

  /** Whether default mode would ask about a call that opencode's settings allow. */
  async #isLooserThanDefault(running: RunningCall, call: Call): Promise<boolean> {
    const isMcpTool = call.kind === "tool" && call.server !== undefined;
    if (!isMcpTool && !ASKED_IN_DEFAULT_MODE.includes(permissionOf(running))) return false;
    // By then, the switch from the plan agent has been handled too.
    await this.#announced(running);
    return (await this.#actionsFor(running))[0] === "allow";
  }

  /** What opencode's rules do about a call's permission: in general, and then for specific commands or files. */
  async #actionsFor(running: RunningCall): Promise<string[]> {
    const rules = (await this.#instance.sessions.permissionRules(running.sessionID)) ?? [];
    const { general = "allow", specific } = effectiveRules(rules, permissionOf(running));
    return [general, ...specific.map(({ action }) => action)];
  }

  #announced({ callID }: RunningCall): Promise<void> {
    return new Promise((resolve) => this.#instance.queue.addAfterCall(callID, resolve));
  }

  /** opencode's own prompt is preferred, since the terminal can answer that too. */
  async #opencodeWillAsk(running: RunningCall, call: Call): Promise<boolean> {
    const actions = await this.#actionsFor(running);
    // For a command a guess is enough, since `beforeCommand` sees whether it did ask.
    if (call.kind === "command") return actions.includes("ask");
    // A plugin's tool need not check its permission at all.
    const checksPermission = call.kind !== "tool" || call.server !== undefined;
    return checksPermission && !actions.includes("allow") && !this.#instance.hasAlwaysAllowed;
  }

  /** The call's run, and its child and step, once opencode has announced the call. */
  async #originOf(running: RunningCall) {
    const { sessionID, callID } = running;
    await this.#announced(running);
    const { run, activity } = await this.#instance.sessions.open(sessionID);
    return {
      run,
      origin: { child: await this.#instance.sessions.childName(sessionID), step: activity.stepOf(callID) },
    };
  }

  async #deny(running: RunningCall, call: Call, reason: string): Promise<never> {
    const { run, origin } = await this.#originOf(running);
    run.denied({ ...call, ...origin }, "rule", reason);
    refuse(running, reason);
  }

  async #ask(running: RunningCall, call: Call, reason: string): Promise<void> {
    const { run, origin } = await this.#originOf(running);
    this.#instance.server.showToast(`${reason} Answer on a device, or with: sayso inbox`).catch(() => {});
    const decision = await run.ask({ ...call, ...origin, stoppable: true }, running.ended.signal);
    if (decision.kind === "allow") return;
    if (decision.kind === "none") refuse(running, `${reason} The user could not be asked. ${decision.reason}`);
    if (stopsTurn(decision)) run.stop().catch((error: Error) => run.unreadable(error.message));
    refuse(running, `The user denied this call. ${(decision.kind === "deny" && decision.reason) || ""}`.trim());
  }
}
