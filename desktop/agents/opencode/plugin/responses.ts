import type { ModelMessage } from "./events.ts";

/**
 * The model's responses in a session. When one fails or is aborted, opencode says "idle" twice: at once, and again when
 * it has cleaned the response up, a quarter of a second or more later. The responses tell the two apart.
 */
export class Responses {
  newest: ModelMessage | undefined;
  readonly #unfinished = new Set<string>();
  #olderHasEnded = false;

  get isUnderWay(): boolean {
    return this.newest !== undefined && this.#unfinished.has(this.newest.id);
  }

  /** Says whether the response has just begun. */
  update(message: ModelMessage): boolean {
    const { id, time } = message;
    if (time.completed !== undefined) {
      if (this.#unfinished.delete(id) && id !== this.newest?.id) this.#olderHasEnded = true;
      return false;
    }
    if (this.#unfinished.has(id)) return false;
    this.#unfinished.add(id);
    this.newest = message;
    return true;
  }

  /**
   * Whether this "idle" belongs to an earlier turn, which was still being cleaned up when the next began. That one does
   * not always come, so an "idle" that finds no response under way is taken to be the present turn's.
   */
  takeLateIdle(): boolean {
    const isLate = this.#olderHasEnded && this.isUnderWay;
    this.#olderHasEnded = false;
    return isLate;
  }
}
