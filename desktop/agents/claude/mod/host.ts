import type { AttachedRun } from "../../core/run.ts";
import { Daemon } from "./daemon.ts";
import type { Engine } from "./engine.ts";
import { agentHome } from "./installed.js";

/** Claude Code gives a mod no way to its standard error. Only Linux lets another process write there. */
const PRINT = '{ echo "$1" >> /proc/$PPID/fd/2 || echo "$1" > /dev/tty; } 2> /dev/null';

/** The Claude Code process that the mod runs in. */
export class Host {
  readonly engine: Engine;
  readonly daemon: Daemon;
  /** Whether there is a terminal UI. There is none under `claude -p` or in an editor. */
  readonly isInteractive: boolean;
  /** Whether Claude Code has anyone of its own to ask: the person at the terminal, or the program that started it. */
  isAttended: boolean;
  #pid: string | undefined;
  #commandLine: Promise<string> | undefined;

  constructor(engine: Engine, isInteractive: boolean) {
    this.engine = engine;
    this.daemon = new Daemon(engine, isInteractive);
    this.isInteractive = isInteractive;
    this.isAttended = isInteractive;
  }

  /** The value of an option that Claude Code was started with. Its API does not give these, so `ps` is asked. */
  async option(name: "permission-prompts" | "agent-name"): Promise<string | undefined> {
    this.#commandLine ??= this.shell("ps -ww -o args= -p $PPID || tr '\\0' ' ' < /proc/$PPID/cmdline");
    return new RegExp(` --${name}[ =](\\S+)`).exec(await this.#commandLine)?.[1];
  }

  /** Call it before a card is raised. `/cd` and worktrees move a session, with no event to say so. */
  async reportFolder(run: AttachedRun): Promise<void> {
    run.update({ cwd: await this.engine.inBackground(this.engine.session.root) });
  }

  /** The name that the user has given the session. Only Claude Code's record of its process has it in every set-up. */
  async sessionName(): Promise<string | undefined> {
    const { fs, inBackground, process } = this.engine;
    this.#pid ??= (await inBackground(process.hookEnv)).CLAUDE_PID;
    const record = JSON.parse(await inBackground(() => fs.read(`${agentHome}/sessions/${this.#pid}.json`)));
    return typeof record.name === "string" && record.nameSource !== "derived" ? record.name : undefined;
  }

  /** Runs `job` after a while, whatever has become of the hook that asked. */
  later(milliseconds: number, job: () => unknown): void {
    this.engine.inBackground(() => this.engine.clock.sleep(milliseconds, {}).then(job)).catch(() => {});
  }

  /** Tells whoever started a run that has no terminal UI. */
  print(text: string): void {
    this.engine.ui.log(text);
    void this.shell(PRINT, text);
  }

  /** Gives what a script prints, or nothing where there is no `sh`, as on Windows. */
  shell(script: string, ...args: string[]): Promise<string> {
    const { inBackground, process } = this.engine;
    return inBackground(() => process.run(["sh", "-c", script, "sh", ...args], { timeoutMs: 5000 })).then(
      ({ stdout }) => stdout,
      () => "",
    );
  }
}
