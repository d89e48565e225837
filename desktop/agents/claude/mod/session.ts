import * as v from "valibot";
import { Mode } from "../../../../shared/mode.ts";
import type { RunReport } from "../../../../shared/run.ts";
import { AttachedRun, reportUnreadable } from "../../run.ts";
import type { Aside } from "./aside.ts";
import { Calls } from "./calls.ts";
import { Daemon } from "./daemon.ts";
import { Desk } from "./desk.ts";
import type { Engine } from "./engine.ts";
import { agentHome } from "./installed.js";
import { callIn, readTool } from "./requests.ts";
import { Turns } from "./turns.ts";

/** More than a card shows. */
const ASKED_LENGTH = 4000;
/** A daemon that takes longer than this to answer counts as down. */
const ANSWER_MS = 2000;
const COVERAGE =
  "Every prompt that Claude Code raises reaches Sayso. Calls that its own mode or rules allow never do, " +
  "though your Deny and Ask rules hold for them.";

type Report = RunReport & { control: { type: "attached" } };

function controlOf(mode: string | undefined): Report["control"] {
  return v.is(Mode, mode) ? { type: "attached", mode } : { type: "attached", mode: "default", label: mode };
}

/** What lasts as long as Claude Code's process. */
export interface Host {
  engine: Engine;
  aside: Aside;
  /** Whether there is a terminal UI, as there is not under `claude -p` or in an editor. */
  interactive: boolean;
}

/** One conversation of Claude Code's, which is one run. `/clear` and `/resume` begin another. */
export class Session {
  readonly engine: Engine;
  readonly aside: Aside;
  readonly run: AttachedRun;
  readonly calls = new Calls();
  readonly desk: Desk;
  readonly turns: Turns;
  readonly interactive: boolean;
  /** Whether Claude Code has anyone of its own to put a prompt to. */
  attended: boolean;
  modeBeforePlan: Mode | undefined;
  readonly #daemon: Daemon;
  readonly #report: Report;

  static async open(host: Host): Promise<Session> {
    const { engine } = host;
    const [id, cwd, mode] = await Promise.all([engine.session.id(), engine.session.root(), engine.mode()]);
    const report = { id: `claude:${id}`, agent: "Claude Code", cwd, coverage: COVERAGE, control: controlOf(mode) };
    return host.aside(async () => new Session(host, { ...report, agentHome, orders: ["stop"] }));
  }

  private constructor({ engine, aside, interactive }: Host, report: Report) {
    this.engine = engine;
    this.aside = aside;
    this.interactive = interactive;
    this.attended = interactive;
    this.#report = report;
    this.#daemon = new Daemon(engine, aside);
    this.desk = new Desk(this);
    this.turns = new Turns(this);
    this.run = new AttachedRun(this.#daemon, report, () => this.turns.stop());
    this.run.report({ working: false });
  }

  get mode(): Mode {
    return this.#report.control.mode;
  }

  setMode(mode: string): void {
    if (mode === (this.#report.control.label ?? this.mode)) return;
    const control = controlOf(mode);
    if (control.mode === "plan" && this.mode !== "plan") this.modeBeforePlan = this.mode;
    this.#report.control = control;
    this.run.report({ control });
  }

  /** Notes what the user last asked for, and where: `/cd` and worktrees move a session. */
  async prompted(text: string, atDesk: boolean): Promise<void> {
    const changes = { asked: text.slice(0, ASKED_LENGTH), cwd: await this.engine.session.root() };
    Object.assign(this.#report, changes);
    this.run.report({ ...changes, atDesk });
  }

  /** Whether the daemon is up. Ask before a wait that would hold back Claude Code's own prompt. */
  async isHeard(): Promise<boolean> {
    const report = this.#daemon.call("run/report", { run: this.#report }).catch(() => undefined);
    return (await Promise.race([report, this.engine.clock.sleep(ANSWER_MS, {})])) !== undefined;
  }

  autoDenied(tool: string, input: unknown, by: "rule" | "mode", reason: string): void {
    this.run.denied(callIn(readTool(tool, input), tool), by, reason);
  }

  unreadable(problem: string): void {
    reportUnreadable(this.#daemon, this.#report.agent, problem);
  }
}
