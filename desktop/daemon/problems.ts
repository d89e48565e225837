import { EventEmitter } from "node:events";

/** What keeps the daemon from working as it should, by cause. The desk and every device show these. */
export class Problems extends EventEmitter<{ change: [] }> {
  readonly #texts = new Map<string, string>();

  /** With no text, the problem is over. */
  set(cause: string, text: string | undefined): void {
    if (this.#texts.get(cause) === text) return;
    if (text === undefined) this.#texts.delete(cause);
    else this.#texts.set(cause, text);
    this.emit("change");
  }

  list(): string[] {
    return [...this.#texts.values()];
  }
}
