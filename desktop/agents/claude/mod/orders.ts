import * as v from "valibot";
import { messageOf } from "../../../../shared/text.ts";
import type { MessageOrder, OrderHandlers } from "../../../client/orders.ts";
import { read } from "../../core/payload.ts";
import type { AttachedRun } from "../../core/run.ts";
import type { Activity } from "./activity.ts";
import type { OpenCall } from "./calls.ts";
import type { Engine } from "./engine.ts";
import type { Host } from "./host.ts";
import { hasNamedCause } from "./requests.ts";
import { NEEDS_DESK_INPUT, type Turns } from "./turns.ts";

/** What orders need of their session. */
interface Session {
  host: Host;
  engine: Engine;
  run: AttachedRun;
  turns: Turns;
  activity: Activity;
  setMode(mode: string): void;
}

/** Claude Code takes a leading slash for a command, even after spaces. After this character it is only text. */
const ZERO_WIDTH_SPACE = "\u200b";

const ReadInput = v.object({ file_path: v.string() });

/** What the model gets for a message. A mod cannot attach a photo, so the model is told where to read it. */
function promptFor({ text, photos }: MessageOrder): string {
  const plain = text.trimStart().startsWith("/") ? ZERO_WIDTH_SPACE + text : text;
  if (photos.length === 0) return plain;
  return `${plain}\n\nI attached these photos. Look at each with the Read tool:\n${photos.join("\n")}`.trimStart();
}

/** Turns Claude Code's reason for refusing a mod into one for the person. */
function explain(refusal: unknown): string {
  const reason = messageOf(refusal).replace(/^sayso: (\$\.)?[\w.]+: /, "");
  if (reason.includes("nobody has sent input since")) return NEEDS_DESK_INPUT;
  if (reason.includes("removed from the queue")) return "It was cancelled at the desk before Claude Code read it.";
  return `Claude Code did not take it: ${reason}`;
}

function refuse(refusal: unknown): never {
  throw new Error(explain(refusal));
}

/** Carries out the orders that devices give a run. */
export class Orders {
  readonly #session: Session;
  readonly #photos = new Set<string>();
  #onEnd: (() => void) | undefined;

  constructor(session: Session) {
    this.#session = session;
  }

  /** With no terminal UI, the conversation belongs to the script or editor that started Claude Code. */
  handlers(): OrderHandlers {
    const stop = (): Promise<void> => this.#session.turns.stop({ jobs: this.#session.activity.jobIds });
    if (!this.#session.host.isInteractive) return { stop };
    return {
      stop,
      message: (order) => void this.#submit(order),
      plan: () => this.#enterPlanMode(),
      compact: () => this.#compact(),
      freshContext: () => this.#clear(),
    };
  }

  /** Whether a call reads a photo that the user sent, and Claude Code asks only because it lies outside the project. */
  async allowsRead({ tool, check, askRule }: OpenCall, input: unknown): Promise<boolean> {
    const path = tool === "Read" ? read(ReadInput, input)?.file_path : undefined;
    if (!check || !path || !this.#photos.has(path) || askRule || hasNamedCause(check)) return false;
    const file = await this.#session.engine.fs.stat(path, { resolve: true }).catch(() => undefined);
    return file?.realPath === path;
  }

  /** A fresh context ends the run, so the order's result must be on its way before the run's end is. */
  async beforeEnd(): Promise<void> {
    if (!this.#onEnd) return;
    this.#onEnd();
    await this.#session.host.daemon.pause(0, {});
  }

  /** Claude Code replies when the message enters the conversation, which waits for the calls that are under way. */
  async #submit(order: MessageOrder): Promise<void> {
    const { engine, run, turns } = this.#session;
    for (const photo of order.photos) this.#photos.add(photo);
    const { drop } = await engine.prompt
      .submit({ text: promptFor(order), asUser: true, wait: false })
      .catch((error) => ({ drop: error }));
    if (drop === undefined) return run.turn.prompted(order.text, { order: order.id });
    const reason = explain(drop);
    if (reason === NEEDS_DESK_INPUT) turns.setNeedsDeskInput(true);
    run.orders.settle(order.id, { state: "refused", reason });
  }

  async #enterPlanMode(): Promise<void> {
    const { engine } = this.#session;
    const { deny, text } = await engine.tool.call({ tool: "EnterPlanMode" }).catch(refuse);
    if ((await engine.mode()) !== "plan") refuse(deny ?? text ?? "its mode did not change.");
    this.#session.setMode("plan");
  }

  async #compact(): Promise<void> {
    const { engine, run } = this.#session;
    const { skip } = await engine.session.compact().catch(refuse);
    if (skip !== undefined) refuse(skip);
    run.compacted();
  }

  #clear(): Promise<void> {
    return new Promise<void>((resolve, reject) => {
      this.#onEnd = resolve;
      const kept = ({ text }: { text?: string }): void => reject(text || "the conversation was not cleared.");
      this.#session.engine.command.run({ command: "clear" }).then(kept, reject);
    }).catch(refuse);
  }
}
