import type { Request } from "../../../../shared/request.ts";
import { oneLine } from "../../../../shared/text.ts";
import type { WaitingPrompt } from "../../core/prompt.ts";
import type { AttachedRun } from "../../core/run.ts";
import type { Calls, OpenCall } from "./calls.ts";
import type { Host } from "./host.ts";
import { denial } from "./replies.ts";
import { callIn, readTool } from "./requests.ts";

/** Time for a dialog's own hook to arrive, or for a reply to close a dialog. */
export const NOTICE_MS = 2000;

const STALE_DIALOG = "If you deny it here, its prompt stays in the lead's terminal, where an answer then does nothing.";

function describeCall({ tool, input, whyNoCard }: OpenCall): string[] {
  const call = callIn(readTool(tool, input), tool);
  const line = call.kind === "command" ? call.command : `${tool} ${JSON.stringify(input)}`;
  return [oneLine(line, 2000), ...(whyNoCard ? [whyNoCard] : [])];
}

/** Follows the dialogs in Claude Code's terminal, and raises a notice for one that has no card. */
export class Terminal {
  /** Claude Code's words for the dialog that is up, if one is. */
  waitingFor: string | undefined;
  /** Goes up whenever a dialog opens or closes. */
  changes = 0;
  /** Set while a teammate in another process has its dialog here. Its own mod knows more, and sends the notice. */
  isTeammateAsking = false;
  readonly #host: Host;
  readonly #run: AttachedRun;
  readonly #calls: Calls;
  #cards = 0;
  /** Only the newest timer may raise a notice. */
  #timers = 0;
  #notice: WaitingPrompt | undefined;
  #onClosed: (() => void)[] = [];

  constructor(host: Host, run: AttachedRun, calls: Calls) {
    this.#host = host;
    this.#run = run;
    this.#calls = calls;
  }

  get hasDialogWithoutCard(): boolean {
    // With no turn running, an open dialog is one that the user opened.
    const openedByUser = this.waitingFor === "dialog open" && !this.#run.turn.isWorking;
    return this.waitingFor !== undefined && this.#cards === 0 && !openedByUser;
  }

  changed(waitingFor: string | undefined): void {
    if (waitingFor === this.waitingFor) return;
    this.waitingFor = waitingFor;
    this.changes += 1;
    const { wasStopped } = this.#run.turn;
    this.#notice?.settle(wasStopped ? { type: "withdrawn", reason: "Stopped." } : { type: "desk" });
    this.#notice = undefined;
    this.#scheduleNotice();
    if (waitingFor) return;
    this.isTeammateAsking = false;
    for (const listener of this.#onClosed.splice(0)) listener();
  }

  /** No notice is raised until `waiting` settles, since a card is out. */
  async whileCardIsOut<T>(waiting: Promise<T>): Promise<T> {
    this.#cards += 1;
    try {
      return await waiting;
    } finally {
      this.#cards -= 1;
      this.#scheduleNotice();
    }
  }

  /** Resolves when the terminal next has no dialog up. */
  closed(): Promise<void> {
    return new Promise((resolve) => this.#onClosed.push(resolve));
  }

  #scheduleNotice(): void {
    const timer = ++this.#timers;
    if (!this.waitingFor || this.#cards > 0) return;
    this.#host.later(NOTICE_MS, async () => {
      if (timer !== this.#timers) return;
      const [teammate] = await Promise.all([
        this.waitingFor === "worker request" ? this.#host.option("agent-name") : undefined,
        this.#host.reportFolder(this.#run),
      ]);
      if (timer !== this.#timers || !this.hasDialogWithoutCard) return;
      this.#notice ??= this.#raiseNotice(teammate);
    });
  }

  #raiseNotice(teammate: string | undefined): WaitingPrompt | undefined {
    const isAboutCalls = this.waitingFor === "permission prompt" || this.waitingFor === "worker request";
    const asked = isAboutCalls ? this.#calls.withoutCard().filter(({ check }) => check) : [];
    if (this.isTeammateAsking && asked.length === 0) return undefined;
    const only = asked.length === 1 ? asked[0] : undefined;
    const who = teammate ? `Claude Code's teammate “${teammate}”` : "Claude Code";
    const request: Request = {
      kind: "notice",
      child: teammate,
      title: only ? `${who} wants to use ${only.tool}` : `${who} is waiting at the desk`,
      message: [
        only
          ? "Only its terminal can allow this."
          : `Its terminal has a prompt up that Sayso cannot answer: ${this.waitingFor}.`,
        ...asked.flatMap(describeCall),
        ...(teammate && only ? [STALE_DIALOG] : []),
      ].join("\n\n"),
      deniable: only !== undefined,
    };
    return this.#run.raise(request, {
      apply: (decision) => {
        const isTaken = decision.kind !== "deny" || only?.refuse(denial(decision.reason).message);
        return { type: isTaken ? "resumed" : "desk" };
      },
    });
  }
}
