import * as v from "valibot";
import { Mode } from "../../../../shared/mode.ts";
import type { RunReport } from "../../../../shared/run.ts";
import { AttachedRun } from "../../core/run.ts";
import { Calls, type OpenCall } from "./calls.ts";
import type { Engine } from "./engine.ts";
import type { Host } from "./host.ts";
import { agentHome } from "./installed.js";
import { callIn, readTool } from "./requests.ts";
import { Terminal } from "./terminal.ts";
import { Turns } from "./turns.ts";

const COVERAGE =
  "Every prompt that Claude Code raises reaches Sayso. Calls that its own mode or rules allow never do, " +
  "though your Deny and Ask rules hold for them.";

function controlOf(mode: string | undefined): RunReport["control"] {
  return v.is(Mode, mode) ? { type: "attached", mode } : { type: "attached", mode: "default", label: mode };
}

/** One conversation in one Claude Code process, which is one run. `/clear`, `/resume` and `/branch` begin another. */
export class Session {
  readonly host: Host;
  readonly engine: Engine;
  readonly run: AttachedRun;
  readonly calls = new Calls();
  readonly turns: Turns;
  readonly terminal: Terminal;
  modeBeforePlan: Mode | undefined;

  /** Give the conversation's id if an event has it: just after `/resume`, the engine still gives the old one. */
  static async open(host: Host, id?: string): Promise<Session> {
    const { engine } = host;
    const [known, cwd, mode] = await Promise.all([id ?? engine.session.id(), engine.session.root(), engine.mode()]);
    return engine.inBackground(async () => new Session(host, known, cwd, mode));
  }

  private constructor(host: Host, id: string, cwd: string, mode: string | undefined) {
    this.host = host;
    this.engine = host.engine;
    this.run = new AttachedRun(
      host.daemon,
      { session: `claude:${id}`, agent: "Claude Code", cwd, coverage: COVERAGE, control: controlOf(mode), agentHome },
      { orders: { stop: () => this.turns.stop() } },
    );
    this.turns = new Turns(host, this.run);
    this.terminal = new Terminal(host, this.run, this.calls);
    this.run.update({});
  }

  get mode(): Mode | undefined {
    return this.run.report.control.mode;
  }

  setMode(mode: string): void {
    const control = controlOf(mode);
    if (control.mode === "plan" && this.mode !== "plan") this.modeBeforePlan = this.mode;
    this.run.update({ control });
  }

  autoDenied(call: Pick<OpenCall, "tool" | "input" | "wasAutoDenied">, by: "rule" | "mode", reason: string): void {
    if (!call.wasAutoDenied) this.run.denied(callIn(readTool(call.tool, call.input), call.tool), by, reason);
    call.wasAutoDenied = true;
  }
}
