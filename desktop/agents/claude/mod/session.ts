import * as v from "valibot";
import { Mode } from "../../../../shared/mode.ts";
import type { RunReport } from "../../../../shared/run.ts";
import { usageOf } from "../../core/payload.ts";
import { AttachedRun } from "../../core/run.ts";
import { Activity } from "./activity.ts";
import type { Measures, PromptEvent } from "./api.ts";
import { Calls, type OpenCall } from "./calls.ts";
import type { Engine } from "./engine.ts";
import type { Host } from "./host.ts";
import { agentHome } from "./installed.js";
import { Orders } from "./orders.ts";
import { callIn, readTool } from "./requests.ts";
import { Terminal } from "./terminal.ts";
import { Turns } from "./turns.ts";

const COVERAGE =
  "Every prompt that Claude Code raises reaches Sayso. Calls that its own mode or rules allow run without " +
  "asking, unless a Deny or Ask rule matches.";

/** Where a prompt comes from when the user wrote it. The rest come from timers, plugins and other agents. */
const USER_ORIGINS = ["composer", "bridge", "sdk"];

const limitNames: Record<string, string> = { five_hour: "5-hour", seven_day: "weekly", spend_limit: "spending" };

function controlOf(mode: string | undefined): RunReport["control"] {
  return v.is(Mode, mode) ? { type: "attached", mode } : { type: "attached", mode: "default", label: mode };
}

/** One conversation in one Claude Code process, which is one run. `/clear`, `/resume` and `/branch` begin another. */
export class Session {
  readonly host: Host;
  readonly engine: Engine;
  readonly run: AttachedRun;
  readonly calls = new Calls();
  readonly activity: Activity;
  readonly orders: Orders = new Orders(this);
  readonly turns: Turns;
  readonly terminal: Terminal;
  modeBeforePlan: Mode | undefined;

  /**
   * Give the conversation's id if an event has it: just after `/resume`, the engine still gives the old one.
   * `continues` is the run that this process had before.
   */
  static async open(host: Host, id?: string, continues?: string): Promise<Session> {
    const { engine } = host;
    const [known, cwd, mode] = await Promise.all([id ?? engine.session.id(), engine.session.root(), engine.mode()]);
    return engine.inBackground(async () => new Session(host, known, cwd, mode, continues));
  }

  private constructor(host: Host, id: string, cwd: string, mode: string | undefined, continues?: string) {
    this.host = host;
    this.engine = host.engine;
    this.run = new AttachedRun(
      host.daemon,
      {
        session: `claude:${id}`,
        agent: "Claude Code",
        cwd,
        coverage: COVERAGE,
        control: controlOf(mode),
        agentHome,
        continues,
      },
      { orders: this.orders.handlers() },
    );
    this.activity = new Activity(host, this.run, this.calls);
    this.turns = new Turns(host, this.run, this.activity);
    this.terminal = new Terminal(host, this.run, this.calls);
    this.run.update({});
    this.refresh();
  }

  get mode(): Mode | undefined {
    return this.run.report.control.mode;
  }

  setMode(mode: string): void {
    const control = controlOf(mode);
    if (control.mode === "plan" && this.mode !== "plan") this.modeBeforePlan = this.mode;
    this.run.update({ control });
  }

  /** Reports the session's folder and name, which change with no event to say so. */
  refresh(): void {
    const { host, run } = this;
    void Promise.allSettled([host.reportFolder(run), host.sessionName().then((title) => run.update({ title }))]);
  }

  measured({ context, rateLimits }: Measures): void {
    const limits = rateLimits.map(({ kind, percentUsed }) => ({
      name: limitNames[kind] ?? "usage",
      percent: percentUsed,
    }));
    this.run.update({ context: context.percent, usage: usageOf(limits) });
  }

  /** Reports a prompt, unless it tells of a background task's end or is Sayso's own. Those are reported elsewhere. */
  prompted({ text, isMeta, origin: { kind, name } }: PromptEvent): void {
    if (isMeta || kind === "task-notification" || name === "sayso") return;
    const from = USER_ORIGINS.includes(kind) ? "desk" : "program";
    this.run.turn.prompted(text, { from, atDesk: kind === "composer" });
  }

  async end(): Promise<void> {
    await this.orders.beforeEnd();
    this.run.steps.endRunning("unknown");
    await this.run.end("The session ended.");
  }

  /** Records a denial that came with no prompt, once for each call. */
  autoDenied(call: OpenCall, by: "rule" | "mode", reason: string): void {
    const denied = { ...callIn(readTool(call.tool, call.input), call.tool), step: call.id || undefined };
    if (!call.wasAutoDenied) this.run.denied(denied, by, reason);
    call.wasAutoDenied = true;
  }
}
