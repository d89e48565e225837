import { isCall } from "../../../../shared/request.ts";
import { messageOf } from "../../../../shared/text.ts";
import { type Objection, RuleCheck, type RuleSource } from "../../core/rules.ts";
import type { Check, CheckEvent, Next, PreToolResult, ToolEvent, ToolResult } from "./api.ts";
import { argumentsOf, OpenCall } from "./calls.ts";
import type { Engine } from "./engine.ts";
import { home } from "./installed.js";
import { callIn, readTool } from "./requests.ts";
import type { Session } from "./session.ts";

/** How long rules that were read ahead of a call count as current. */
const READ_AHEAD_MS = 50;

function ruleSource({ fs, session, vcs }: Engine): RuleSource {
  const isMissing = (error: unknown): boolean => messageOf(error).endsWith("ENOENT");
  const isListed = async (): Promise<boolean> => {
    const entries = await fs.list(home.folder).catch((error) => (isMissing(error) ? [] : Promise.reject(error)));
    return entries.some(({ name }) => name === "config.json");
  };
  let exists = false;
  let location: { cwd: string; project?: string } | undefined;
  return {
    // A missing file has no rules, but a link to a missing file is unreadable. Listing the folder tells which.
    async readConfig() {
      exists ||= await isListed();
      if (!exists) return "";
      return fs.read(home.config).catch(async (error) => {
        exists = !isMissing(error) || (await isListed());
        return exists ? Promise.reject(error) : "";
      });
    },
    async locate() {
      const cwd = await session.root();
      if (cwd !== location?.cwd) location = { cwd, project: (await vcs.detect({ path: cwd }))?.mainRoot };
      return location;
    },
  };
}

/**
 * Applies the user's Deny and Ask rules. Hooks and other mods can rewrite a call, so it is judged at each step: as the
 * model made it, as Claude Code checks it, and as it runs. It allows no call but the read of a photo that the user sent.
 */
export class Rules {
  readonly #rules: RuleCheck;
  #readAhead = { at: -Infinity, done: Promise.resolve() };

  constructor(engine: Engine) {
    this.#rules = new RuleCheck(ruleSource(engine));
  }

  /** Call it when the model has made a call. The rules are then read while Claude Code prepares that call. */
  readAhead(): void {
    this.#readAhead = { at: Date.now(), done: this.#rules.refresh() };
  }

  /** `tool.call`: follows the call to its result, unless a rule denies it. */
  async onCall(
    session: Session,
    call: OpenCall,
    event: ToolEvent,
    next: Next<ToolEvent, ToolResult>,
  ): Promise<ToolResult> {
    await (Math.abs(Date.now() - this.#readAhead.at) < READ_AHEAD_MS ? this.#readAhead.done : this.#rules.refresh());
    const deny = this.#judge(session, call, call.input);
    if (deny) return { deny };
    session.calls.set(event.tool_use_id, call);
    const result = await call.follow(event, next).finally(() => session.calls.delete(event.tool_use_id));
    if (session.mode === "dontAsk" && call.check?.decision === "ask" && call.end?.type === "refused" && !call.onEnd) {
      session.autoDenied(call, "mode", "The run is in dontAsk mode.");
    }
    return result;
  }

  /** `classic.PreToolUse`: only an ask from here keeps Claude Code's dialog up while a card is out. */
  async onPreToolUse(session: Session, event: ToolEvent, next: Next<ToolEvent, PreToolResult>): Promise<PreToolResult> {
    const result = await next(event);
    const call = session.calls.get(event.tool_use_id);
    if (!call) return result;
    call.sawPreToolUse = true;
    if (result.deny !== undefined) {
      session.autoDenied(call, "rule", result.deny);
      return result;
    }
    const deny = this.#judge(session, call, result.updatedInput ?? argumentsOf(event));
    if (deny) return { deny };
    const { allow, ...kept } = result;
    return call.askRule ? { ...kept, ask: call.askRule.reason } : result;
  }

  /** `tool.check`: it also sees commands that come by no `tool.call`, such as those inside a skill. */
  async onCheck(session: Session, event: CheckEvent, next: Next<CheckEvent, Check>): Promise<Check> {
    const check = await next(event);
    const followed = session.calls.get(event.tool_use_id);
    const call = followed ?? new OpenCall("", event.tool, event.input);
    call.check = check;
    if (check.decision === "deny") {
      if (followed) session.autoDenied(call, check.rule || check.hook ? "rule" : "mode", check.reason ?? "Denied.");
      return check;
    }
    if (!followed) await this.#rules.refresh();
    const deny = this.#judge(session, call, event.input);
    // Auto mode gives Claude Code's own ask to its classifier, and a hook's ask to a person.
    const asksPerson = check.decision === "ask" && (session.mode !== "auto" || check.hook !== undefined);
    const forced = asksPerson ? undefined : call.askRule;
    if (deny) call.check = { decision: "deny", reason: deny };
    else if (forced) call.check = { decision: "ask", reason: forced.reason, plugin: "sayso" };
    else if (check.decision === "ask" && (await session.orders.allowsRead(call, event.input)))
      return { decision: "allow" };
    return call.check;
  }

  /** `tool.run`: whoever answered the prompt may have rewritten the call. */
  onRun(session: Session, event: ToolEvent): string | undefined {
    const call = session.calls.get(event.tool_use_id) ?? new OpenCall(event.tool_use_id, event.tool, undefined);
    const deny = this.#judge(session, call, argumentsOf(event));
    if (!deny) session.run.callRan();
    void call.finish(deny ? { type: "refused", text: deny } : { type: "ran", input: event });
    return deny;
  }

  /** Notes an Ask rule on the call, and returns the reason if the call is denied. */
  #judge(session: Session, call: OpenCall, input: unknown): string | undefined {
    call.input = input;
    const objection = this.#objectionTo(call);
    if (!objection) return undefined;
    // Claude Code would show a mod's ask even in dontAsk mode, which must never wait.
    if (objection.verdict === "ask" && session.mode !== "dontAsk") {
      call.askRule ??= objection;
      return undefined;
    }
    session.autoDenied(call, "rule", objection.reason);
    return objection.reason;
  }

  #objectionTo({ tool, input }: OpenCall): Objection | undefined {
    if (this.#rules.isEmpty) return undefined;
    const parsed = readTool(tool, input);
    if ("problem" in parsed) return this.#rules.judge(callIn(parsed, tool), parsed.problem);
    return isCall(parsed.request) ? this.#rules.judge(parsed.request) : undefined;
  }
}
