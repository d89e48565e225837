import { type End, mailboxId, tokenHash } from "../../shared/mailbox/address.ts";
import type { Hello, Post, ProblemCode } from "../../shared/mailbox/wire.ts";
import { Mailbox } from "./mailbox.ts";
import { messageCost, messageRate } from "./rate.ts";
import type { Store } from "./store.ts";

const HOUR = 3_600_000;
/** The first sweep comes soon, since half of all mailboxes serve one pairing. */
const FIRST_SWEEP_MS = HOUR;
const SWEEP_MS = 6 * HOUR;

export interface Policy {
  /** Making a mailbox takes this key, unless the relay is open. */
  operatorKey?: string;
  open?: boolean;
}

export interface Host extends Policy {
  store: Store;
  /** For the relay's own faults. */
  log(line: string): void;
  /** For each mailbox that is made and each socket that is refused. */
  logVisit?(line: string): void;
  /** For a host that sweeps by alarm. */
  sweepAt?(time: number): void;
}

/** One request or socket: who it is from, and which mailbox it is for. */
export interface Visit {
  id: string;
  /** The address that rate limits count it under. A program on the relay's own machine has none, and no limit. */
  caller?: string;
  /** Spends one of the mailboxes that the caller may make without the operator key. */
  mayCreate(): boolean | Promise<boolean>;
}

/** A log line for one of the relay's own failures. The reason is quoted, so that it stays on one line. */
export function faultLine(what: string, error: unknown): string {
  return `relay ${what} failed why=${JSON.stringify(String(error))}`;
}

/** The mailboxes of one database: all of them on Node, and one in a Durable Object. */
export class Relay {
  readonly host: Host;
  /** Only those that have a socket in them. */
  readonly #active = new Map<string, Mailbox>();
  readonly #messages = messageRate();

  constructor(host: Host) {
    this.host = host;
  }

  logVisit({ id, caller }: Visit, event: string): void {
    this.host.logVisit?.(`${event} mailbox=${id.slice(0, 8)} from=${caller ?? "local"}`);
  }

  mailbox(id: string): Mailbox {
    return this.#active.get(id) ?? new Mailbox(id, this.host.store);
  }

  activate(id: string): Mailbox {
    const mailbox = this.mailbox(id);
    this.#active.set(id, mailbox);
    return mailbox;
  }

  release(id: string): void {
    if (this.#active.get(id)?.readers.length === 0) this.#active.delete(id);
  }

  withinRate({ id, caller }: Visit, end: End, bytes: number): boolean {
    return caller === undefined || this.#messages.allows(id + end, messageCost(bytes));
  }

  /** Checks the token, and makes the mailbox for a desktop that may. Returns the reason for a refusal, if any. */
  async admit(visit: Visit, request: Hello | Post): Promise<ProblemCode | undefined> {
    // A wrong token gets the same answer as a missing mailbox, so it learns nothing.
    if ((await mailboxId(request)) !== visit.id) return "noMailbox";
    if (this.host.store.has(visit.id)) return;
    if (request.type !== "hello" || request.end !== "desktop") return "noMailbox";
    if (!(await this.#isOperator(request.operatorKey))) {
      if (!this.host.open) return "operatorKey";
      if (!(await visit.mayCreate())) return "busy";
    }
    this.#keep(visit.id, FIRST_SWEEP_MS);
    if (!(await new Promise((resolve) => this.host.store.sql.afterCommit(resolve)))) return "busy";
    this.logVisit(visit, "made");
  }

  /** Hashes are compared, so the time that it takes says nothing about the key. */
  async #isOperator(offered: string | undefined): Promise<boolean> {
    const { operatorKey } = this.host;
    return !!offered && !!operatorKey && (await tokenHash(offered)) === (await tokenHash(operatorKey));
  }

  #keep(id: string, forMs: number): void {
    const time = Date.now() + forMs;
    this.host.store.keep(id, time);
    this.host.sweepAt?.(time);
  }

  closeSilent(): void {
    for (const mailbox of this.#active.values()) mailbox.closeSilent();
  }

  /** Erases expired frames, and then the mailbox itself if it is empty and nobody is in it. Says whether it stays. */
  sweep(id: string): boolean {
    const { store } = this.host;
    const mailbox = this.mailbox(id);
    mailbox.closeSilent();
    store.expire(id, Date.now());
    const stays = mailbox.readers.length > 0 || !store.isEmpty(id);
    if (stays) this.#keep(id, SWEEP_MS);
    else store.remove(id);
    return stays;
  }
}
