import * as v from "valibot";
import { limits } from "../../shared/limits.ts";
import { StepReport } from "../../shared/step.ts";

/** More than the daemon keeps of each text, so that it can mask a token that lies across its own cut. */
const OUTPUT_LENGTH = 2 * limits.stepOutputBytes;
const TEXT_LENGTH = limits.stepWordsBytes + limits.stepOutputBytes;
/** In characters of JSON. */
const QUEUE_SIZE = 4_000_000;
const BATCH_SIZE = 500_000;

const newGap = (at = Date.now()): StepReport => ({ kind: "gap", id: crypto.randomUUID(), at });

function truncate(key: string, value: unknown): unknown {
  if (typeof value !== "string") return value ?? undefined;
  return key === "output" ? value.slice(-OUTPUT_LENGTH) : value.slice(0, TEXT_LENGTH);
}

/** The steps that the daemon has not acknowledged, oldest first. When it is full, the oldest become a gap. */
export class StepQueue {
  readonly #steps = new Map<string, { step: StepReport; size: number }>();
  #size = 0;
  /** Stands for the steps that were dropped from the front. */
  #gap: StepReport | undefined;

  get length(): number {
    return this.#steps.size + (this.#gap ? 1 : 0);
  }

  /** A step that the daemon would refuse becomes a gap, since it would also fail any request that carried it. */
  add(given: StepReport): void {
    // A slice of a huge output would keep all of it in memory, so the step is copied through JSON.
    const json = JSON.stringify(given, truncate);
    const read = v.safeParse(StepReport, JSON.parse(json));
    if (!read.success || json.length > BATCH_SIZE) {
      this.add(newGap());
      return;
    }
    const step = read.output;
    this.#size += json.length - (this.#steps.get(step.id)?.size ?? 0);
    this.#steps.set(step.id, { step, size: json.length });
    for (const oldest of this.#steps.values()) {
      if (this.#steps.size <= limits.runSteps && this.#size <= QUEUE_SIZE) break;
      this.drop([oldest.step]);
    }
  }

  /** The oldest steps that fit in one message. The daemon numbers steps as they arrive, so none may go ahead. */
  nextBatch(): StepReport[] {
    const batch = this.#gap ? [this.#gap] : [];
    let total = 0;
    for (const { step, size } of this.#steps.values()) {
      total += size;
      if (batch.length === limits.reportedSteps || total > BATCH_SIZE) break;
      batch.push(step);
    }
    return batch;
  }

  /** Forgets a batch, except the steps that have changed since it was taken. */
  acknowledge(batch: StepReport[]): void {
    for (const step of batch) {
      if (step === this.#gap) this.#gap = undefined;
      const kept = this.#steps.get(step.id);
      if (kept?.step !== step) continue;
      this.#steps.delete(step.id);
      this.#size -= kept.size;
    }
  }

  /** Gives up on the oldest steps. */
  drop(batch: StepReport[]): void {
    this.acknowledge(batch);
    if (batch[0]) this.#gap = newGap(batch[0].at);
  }
}
