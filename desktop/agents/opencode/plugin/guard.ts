import type { Call } from "../../../../shared/request.ts";
import { stopsTurn } from "../../core/prompt.ts";
import type { RuleCheck } from "../../core/rules.ts";
import { effectiveRules } from "../permissions.ts";
import { permissionOf, translateCall } from "./calls.ts";
import type { Instance, RunningCall } from "./instance.ts";

/** A prompt that closes sooner than this was answered by the terminal's auto-approve, not by a person. */
const FASTEST_ANSWER_MS = 200;

const READING_TOOLS = ["read", "glob", "grep"];

function refuse(running: RunningCall, reason: string): never {
  running.isRefused = true;
  throw new Error(reason);
}

/**
 * Applies the user's Deny and Ask rules to every call, with or without the daemon. A hook refuses a call by throwing,
 * and the model gets the message. A plugin cannot raise opencode's own prompt, so where opencode will not ask, the hook
 * waits for a card's answer instead.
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
    if (this.#instance.sessionOf(sessionID)?.run.turn.wasStopped) refuse(running, "The user stopped this turn.");
    if (!READING_TOOLS.includes(tool) && this.#instance.predatesPlanOrder(sessionID)) {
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
    if (this.#rules.isEmpty) return;
    const { context, options } = this.#instance;
    const call = translateCall(running, context) ?? { kind: "tool", tool: running.tool };
    const isUnreadable = running.tool === "bash" && call.kind !== "command";
    const objection = this.#rules.judge([call], isUnreadable ? "It could not read the command" : undefined);
    if (!objection) return;
    if (objection.verdict === "deny") return this.#deny(running, call, objection.reason);
    if (options.promptsGoTo === "nobody") return this.#deny(running, call, `${objection.reason} Nobody can be asked.`);
    if (this.#allowed.get(running) === JSON.stringify(call) || (await isAskedByOpencode(call))) return;
    await this.#ask(running, call, objection.reason);
    this.#allowed.set(running, JSON.stringify(call));
  }

  /** opencode's own prompt is preferred, since the terminal can answer that too. */
  async #opencodeWillAsk(running: RunningCall, call: Call): Promise<boolean> {
    const rules = (await this.#instance.permissionRules(running.sessionID)) ?? [];
    const { general = "allow", particular } = effectiveRules(rules, permissionOf(running));
    const actions = [general, ...particular.map(({ action }) => action)];
    // For a command a guess is enough, since `beforeCommand` sees whether it did ask.
    if (call.kind === "command") return actions.includes("ask");
    // A plugin's tool need not check its permission at all.
    const checksPermission = call.kind !== "tool" || call.server !== undefined;
    return checksPermission && !actions.includes("allow") && !this.#instance.hasAlwaysAllowed;
  }

  /** The call's run, and its child and step, once opencode has announced the call. */
  async #originOf({ sessionID, callID }: RunningCall) {
    await new Promise<void>((resolve) => this.#instance.queue.addAfterCall(callID, resolve));
    const { run, activity } = await this.#instance.open(sessionID);
    return { run, origin: { child: await this.#instance.childName(sessionID), step: activity.stepOf(callID) } };
  }

  async #deny(running: RunningCall, call: Call, reason: string): Promise<never> {
    const { run, origin } = await this.#originOf(running);
    run.denied({ ...call, ...origin }, "rule", reason);
    refuse(running, reason);
  }

  async #ask(running: RunningCall, call: Call, reason: string): Promise<void> {
    const { run, origin } = await this.#originOf(running);
    this.#instance.server.showToast(`${reason} Answer on a device, or with: sayso inbox`).catch(() => {});
    const decision = await run.ask({ ...call, ...origin, forced: reason, stoppable: true }, running.ended.signal);
    if (decision.kind === "allow") return;
    if (decision.kind === "none") refuse(running, `${reason} The user could not be asked. ${decision.reason}`);
    if (stopsTurn(decision)) run.stop().catch((error: Error) => run.unreadable(error.message));
    refuse(running, `The user denied this call. ${(decision.kind === "deny" && decision.reason) || ""}`.trim());
  }
}
