import type { Card } from "../../shared/card.ts";
import { limits } from "../../shared/limits.ts";
import { type Ranges, toRanges } from "../../shared/link/ranges.ts";
import type { Database } from "./database.ts";
import type { Settled } from "./history.ts";
import { Table } from "./table.ts";

/** Each start counts on from a block of its own, so no number is used twice though no count is stored. */
const NUMBERS_PER_START = 1e9;

export interface Posted {
  card: Card;
  version: number;
}

export interface BoardListener {
  /** A card's slot now holds something else, or nothing. */
  changed(slot: number): void;
  raised(card: Card): void;
  settled(card: Card): void;
}

/** What every device should hold: the open cards and the latest outcomes. It numbers the desktop's changes. */
export class Board {
  /** In the order of their numbers. */
  readonly cards = new Map<number, Posted>();
  /** In the order of their versions. */
  readonly outcomes = new Map<number, Settled>();
  listener?: BoardListener;
  #change: number;
  #number: number;
  #open?: Ranges;

  constructor(database: Database, published: Settled[]) {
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
  post(posted: Posted): void {
    this.cards.set(posted.card.number, posted);
    this.#open = undefined;
    this.listener?.changed(posted.card.number);
    this.listener?.raised(posted.card);
  }

  settle(settled: Settled): void {
    const { number } = settled.outcome;
    const card = this.cards.get(number)?.card;
    if (this.cards.delete(number)) this.#open = undefined;
    this.outcomes.delete(number);
    this.outcomes.set(number, settled);
    this.listener?.changed(number);
    if (card) this.listener?.settled(card);
    const [oldest] = this.outcomes.keys();
    if (oldest !== undefined && this.outcomes.size > limits.deviceHistory) {
      this.outcomes.delete(oldest);
      this.listener?.changed(oldest);
    }
  }
}
