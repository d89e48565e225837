import { EventEmitter } from "node:events";
import type { Card } from "../../shared/card.ts";
import { limits } from "../../shared/limits.ts";
import { type Ranges, toRanges } from "../../shared/link/ranges.ts";
import type { Database } from "./database.ts";
import type { VersionedOutcome } from "./history.ts";
import { Table } from "./table.ts";

/** Each start counts on from a block of its own, so no number is used twice though no count is stored. */
const NUMBERS_PER_START = 1e9;

export interface VersionedCard {
  card: Card;
  version: number;
}

interface FeedEvents {
  /** The slot with this number now holds something else, or nothing. */
  slotChanged: [number];
  cardRaised: [Card];
  cardSettled: [Card];
}

/** What every device should hold: the open cards and the latest outcomes. It numbers the desktop's changes. */
export class Feed extends EventEmitter<FeedEvents> {
  /** In the order of their numbers. */
  readonly cards = new Map<number, VersionedCard>();
  /** In the order of their versions. */
  readonly outcomes = new Map<number, VersionedOutcome>();
  #change: number;
  #number: number;
  #open?: Ranges;

  constructor(database: Database, published: VersionedOutcome[]) {
    super();
    const counts = new Table<number>(database, "settings");
    const starts = (counts.get("starts") ?? 0) + 1;
    database.writeDurably(() => counts.put("starts", starts));
    this.#change = starts * NUMBERS_PER_START;
    this.#number = this.#change;
    for (const settled of published) this.outcomes.set(settled.outcome.number, settled);
  }

  get change(): number {
    return this.#change;
  }

  get open(): Ranges {
    this.#open ??= toRanges(this.cards.keys());
    return this.#open;
  }

  nextChange(): number {
    return ++this.#change;
  }

  nextNumber(): number {
    return ++this.#number;
  }

  /** Call it in the same tick as the `nextChange` that gave the version, or one change would have two states. */
  addCard(raised: VersionedCard): void {
    this.cards.set(raised.card.number, raised);
    this.#open = undefined;
    this.emit("slotChanged", raised.card.number);
    this.emit("cardRaised", raised.card);
  }

  addOutcome(settled: VersionedOutcome): void {
    const { number } = settled.outcome;
    const card = this.cards.get(number)?.card;
    if (this.cards.delete(number)) this.#open = undefined;
    this.outcomes.delete(number);
    this.outcomes.set(number, settled);
    this.emit("slotChanged", number);
    if (card) this.emit("cardSettled", card);
    const [oldest] = this.outcomes.keys();
    if (oldest !== undefined && this.outcomes.size > limits.deviceHistory) this.#removeOutcome(oldest);
  }

  clearOutcomes(): void {
    for (const number of [...this.outcomes.keys()]) this.#removeOutcome(number);
  }

  #removeOutcome(number: number): void {
    this.outcomes.delete(number);
    this.emit("slotChanged", number);
  }
}
