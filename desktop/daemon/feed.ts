import { randomInt } from "node:crypto";
import { EventEmitter } from "node:events";
import type { Card } from "../../shared/card.ts";
import { limits } from "../../shared/limits.ts";
import { type Ranges, toRanges } from "../../shared/link/slots.ts";
import { isAutoDenial } from "../../shared/outcome.ts";
import { isLargerThan } from "./cards/size.ts";
import type { Database } from "./database.ts";
import type { VersionedOutcome } from "./history.ts";
import { Table } from "./table.ts";

/** More numbers than one start ever uses. */
const NUMBERS_PER_START = 1e9;
/** It leaves room below the largest safe integer. */
const HIGHEST_FIRST_NUMBER = 8e15;
const LARGE_CARD_BYTES = 64 * 1024;

/** The random part keeps two copies of one state from choosing the same numbers. */
const blockAfter = (first: number): number => first + NUMBERS_PER_START + randomInt(NUMBERS_PER_START);

interface VersionedCard {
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
  readonly cards = new Map<number, VersionedCard & { isLarge: boolean }>();
  /** In the order of their versions. */
  readonly outcomes = new Map<number, VersionedOutcome>();
  readonly #database: Database;
  readonly #settings: Table<number>;
  #change = 0;
  #number = 0;
  #open?: Ranges;

  /**
   * At each start, numbering begins at the time in microseconds, so no number is used twice even after the state was
   * restored from a backup. The stored number guards against a clock that has gone back.
   */
  constructor(database: Database, published: VersionedOutcome[]) {
    super();
    this.#database = database;
    this.#settings = new Table(database, "settings");
    const last = this.#settings.get("firstNumber") ?? 0;
    const now = Math.min(Date.now() * 1000, HIGHEST_FIRST_NUMBER);
    this.#countFrom(now > last ? now : blockAfter(last));
    for (const settled of published) this.outcomes.set(settled.outcome.number, settled);
  }

  get change(): number {
    return this.#change;
  }

  get open(): Ranges {
    this.#open ??= toRanges(this.cards.keys());
    return this.#open;
  }

  /** For when a device has seen a higher number than this desktop has reached. */
  skipPast(change: number): void {
    if (change > this.#change && change < HIGHEST_FIRST_NUMBER) this.#countFrom(blockAfter(change));
  }

  nextChange(): number {
    return ++this.#change;
  }

  nextNumber(): number {
    return ++this.#number;
  }

  /** Call it in the same tick as `nextChange`, or two different lists of open cards would share a change number. */
  addCard(raised: VersionedCard): void {
    this.cards.set(raised.card.number, { ...raised, isLarge: isLargerThan(raised.card, LARGE_CARD_BYTES) });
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
    // Only the kind that has just grown can be over its limit.
    const isDenial = isAutoDenial(settled.outcome);
    const sameKind = [...this.outcomes.values()].filter(({ outcome }) => isAutoDenial(outcome) === isDenial);
    const limit = isDenial ? limits.deviceAutoDenials : limits.deviceHistory;
    for (const { outcome } of sameKind.slice(0, -limit)) this.#removeOutcome(outcome.number);
  }

  clearOutcomes(): void {
    for (const number of [...this.outcomes.keys()]) this.#removeOutcome(number);
  }

  #countFrom(first: number): void {
    this.#database.writeDurably(() => this.#settings.put("firstNumber", first));
    this.#change = first;
    this.#number = first;
  }

  #removeOutcome(number: number): void {
    this.outcomes.delete(number);
    this.emit("slotChanged", number);
  }
}
