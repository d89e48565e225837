import * as v from "valibot";
import { messageOf } from "../../../../shared/text.ts";
import { read } from "../../core/payload.ts";
import { Envelope, ToolPart } from "./events.ts";

/** The longest that a card waits for the events that came before its call. */
const CATCH_UP_MS = 500;

const AboutCall = v.object({ tool: v.object({ callID: v.string() }) });
const PartUpdate = v.object({ part: ToolPart });

/**
 * Handles opencode's events one at a time, and never makes opencode wait. opencode starts a call while it is still
 * announcing the words that came before it, so a prompt is held until its call has been announced.
 */
export class EventQueue {
  readonly #onError: (problem: string) => void;
  readonly #announcedCalls = new Set<string>();
  readonly #held = new Map<() => void, string>();
  #last = Promise.resolve();

  constructor(onError: (problem: string) => void) {
    this.#onError = onError;
  }

  add(job: () => unknown): void {
    this.#last = this.#last.then(job).then(
      () => {},
      (error) => this.#onError(messageOf(error)),
    );
  }

  addEvent(event: unknown, handle: () => Promise<void>): void {
    const { type = "", properties } = read(Envelope, event) ?? {};
    if (type.endsWith(".asked") && v.is(AboutCall, properties)) {
      this.addAfterCall(properties.tool.callID, handle);
      return;
    }
    // A prompt's answer must not overtake it.
    if (/\.(replied|rejected|idle|error)$/.test(type)) this.#release();
    this.add(handle);
    if (type !== "message.part.updated" || !v.is(PartUpdate, properties)) return;
    const { callID, state } = properties.part;
    if (state.status === "pending") return;
    if (state.status === "running") this.#announcedCalls.add(callID);
    else this.#announcedCalls.delete(callID);
    this.#release(callID);
  }

  addAfterCall(callID: string, job: () => unknown): void {
    const release = (): void => {
      clearTimeout(timer);
      this.#held.delete(release);
      this.add(job);
    };
    const timer = setTimeout(release, CATCH_UP_MS);
    this.#held.set(release, callID);
    if (this.#announcedCalls.has(callID)) release();
  }

  /** Resolves once all that is queued now has been handled. */
  drained(): Promise<void> {
    return this.#last;
  }

  #release(callID?: string): void {
    for (const [release, heldFor] of this.#held) if (callID === undefined || callID === heldFor) release();
  }
}
