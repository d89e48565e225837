import { EventEmitter, once } from "node:events";
import {
  messageProblem,
  type OrderResult,
  type OrderStatus,
  type RunOrder,
  type SentOrder,
} from "../../../shared/order.ts";
import { messageOf, oneLine } from "../../../shared/text.ts";
import type { Database } from "../database.ts";
import type { Run } from "../runs/run.ts";
import type { Runs } from "../runs/runs.ts";
import { Table } from "../table.ts";
import { prunePhotos, savePhotos } from "./photos.ts";
import { nextStates, type StoredOrder, whyRefused } from "./state.ts";
import type { Tasks } from "./tasks.ts";

/** Far longer than the keys of the frame that brought it, so that a replay always finds its order known. */
const KEPT_MS = 30 * 24 * 60 * 60_000;
const LISTED_ORDERS = 50;

type Device = StoredOrder["device"];

/** Each device has ids of its own, so that none can take back or shadow another's order. */
const keyOf = (device: Device, id: string): string => `${device.link ?? "desk"} ${id}`;
const isOpen = ({ state }: StoredOrder): boolean => state === "queued" || state === "handedOver";
const statusOf = ({ id, state, reason, session, at }: StoredOrder): OrderStatus => ({ id, state, reason, session, at });

/** Carries each order to its run at most once, through crashes and repeats. A state is stored before it is reported. */
export class Orders extends EventEmitter<{ change: [] }> {
  readonly #database: Database;
  readonly #table: Table<StoredOrder>;
  readonly #runs: Runs;
  readonly #tasks: Tasks;
  /** By key, the oldest first. */
  readonly #orders: Map<string, StoredOrder>;
  /** Those that have not ended. Every live run looks through them at each change. */
  readonly #openOrders = new Map<string, StoredOrder>();
  /** The keys of the open orders that their adapter has said it has. */
  readonly #received = new Set<string>();

  constructor(database: Database, runs: Runs, tasks: Tasks) {
    super();
    // Each live run waits on this.
    this.setMaxListeners(0);
    this.#database = database;
    this.#table = new Table(database, "orders");
    this.#runs = runs;
    this.#tasks = tasks;
    this.#orders = new Map(this.#table.all().map((order) => [keyOf(order.device, order.id), order]));
    for (const [key, order] of this.#orders) if (isOpen(order)) this.#openOrders.set(key, order);
    for (const order of this.#open()) {
      if (!order.target) this.#giveUp(order, "Sayso restarted while the task was starting. Look for it under Runs.");
      else if (!runs.find(order.target.run)) this.#giveUp(order, "The run has ended.");
    }
  }

  status(device: Device, id: string): OrderStatus | undefined {
    const order = this.#orders.get(keyOf(device, id));
    return order && statusOf(order);
  }

  /** A device's latest orders, the oldest first. */
  recent(link: string): OrderStatus[] {
    return [...this.#orders.values()]
      .filter(({ device }) => device.link === link)
      .slice(-LISTED_ORDERS)
      .map(statusOf);
  }

  /** For the step of a prompt that an order carried. `key` is the id that the adapter was given. */
  senderOf(key: string): { from: "device" | "desk"; order: string; device?: string; photos?: number } | undefined {
    const { id, device, photos, task } = this.#orders.get(key) ?? {};
    if (task) return this.senderOf(task);
    if (!id || !device) return undefined;
    return device.link ? { from: "device", order: id, device: device.name, photos } : { from: "desk", order: id };
  }

  /** Takes an order whose signature has been checked. A repeat gets the status of the first. */
  add(sent: SentOrder, device: Device, task?: string): OrderStatus {
    const known = this.status(device, sent.id);
    if (known) return known;
    const target = sent.to === "run" ? { run: sent.run, turn: sent.turn, mode: sent.mode } : undefined;
    const stored: StoredOrder = { id: sent.id, device, target, task, state: "queued", at: Date.now() };
    try {
      stored.order = this.#accept(sent);
      if (stored.order.type === "message") stored.photos = stored.order.photos.length || undefined;
    } catch (error) {
      return this.refuse(sent.id, device, messageOf(error));
    }
    this.#save(stored);
    if (sent.to === "folder") this.#startTask(stored, sent);
    else this.#switchGatedRunToPlan(stored);
    return this.status(device, sent.id) as OrderStatus;
  }

  /** Refuses an order permanently, so that it cannot be taken later. */
  refuse(id: string, device: Device, reason: string, state: "refused" | "unconfirmed" = "refused"): OrderStatus {
    return this.status(device, id) ?? statusOf(this.#save({ id, device, state, reason, at: Date.now() }));
  }

  /** Takes an order back, if it has not been handed over. That holds even if the order itself arrives later. */
  takeBack(id: string, device: Device): OrderStatus {
    const order = this.#orders.get(keyOf(device, id));
    if (order) this.#move(order, { state: "takenBack" });
    return this.status(device, id) ?? statusOf(this.#save({ id, device, state: "takenBack", at: Date.now() }));
  }

  /** The links whose devices have orders that have not ended. */
  openLinks(): Set<string> {
    return new Set(this.#open().flatMap(({ device }) => device.link ?? []));
  }

  /** Ends each of a device's open orders that can still end in this way. */
  endOpen(link: string, end: Pick<StoredOrder, "state" | "reason">): void {
    for (const order of this.#open()) if (order.device.link === link) this.#move(order, end);
  }

  /**
   * Waits for a run's next order. `listener` names the adapter for as long as it remembers the orders that it has had,
   * and `received` is the last of them. An order is sent again only to that same listener, which knows a repeat.
   */
  async next(
    run: Run,
    listener: string,
    received: string | undefined,
    signal: AbortSignal,
  ): Promise<{ id: string; order: RunOrder }> {
    if (received && this.#openOrders.has(received)) this.#received.add(received);
    for (;;) {
      for (const stored of this.#open(run)) {
        const id = keyOf(stored.device, stored.id);
        const order = stored.order as RunOrder;
        if (stored.state === "queued" ? this.#handOver(stored, run, listener) : stored.listener === listener) {
          if (!this.#received.has(id)) return { id, order };
        } else if (stored.state === "handedOver") {
          this.#giveUp(stored, "The connection to the agent was lost, so it may or may not have received this.");
        }
      }
      await once(this, "change", { signal });
    }
  }

  /** Takes an adapter's report of how an order ended. */
  settle(key: string, result: OrderResult): void {
    const order = this.#orders.get(key);
    // A new task's order has no target. It is settled once its session is known.
    if (!order?.target || !this.#move(order, { reason: undefined, ...result })) return;
    const run = this.#runs.find(order.target.run);
    if (run && result.state === "refused" && order.order?.type === "stop") {
      run.stoppingTurn = undefined;
      this.#runs.changed(run);
    }
  }

  endRun(run: Run): void {
    for (const order of this.#open(run)) {
      // The check before a handover refuses the order, and says whether the run ended or was replaced.
      if (order.state === "queued") this.#handOver(order, run, "");
      else this.#giveUp(order, "The run ended, so the agent may or may not have received this.");
    }
  }

  prune(): void {
    for (const [key, order] of this.#orders) {
      if (isOpen(order) || Date.now() - order.at < KEPT_MS) continue;
      this.#table.delete(key);
      this.#orders.delete(key);
    }
    prunePhotos();
  }

  #open(run?: Run): StoredOrder[] {
    return [...this.#openOrders.values()].filter((order) => !run || order.target?.run === run.report.id);
  }

  /** The order as an adapter will get it. Throws the reason if it cannot be taken. */
  #accept(sent: SentOrder): RunOrder {
    const { order } = sent;
    const run = sent.to === "run" ? this.#runs.find(sent.run) : undefined;
    if (sent.to === "run" && !run) throw new Error("The desktop no longer has that run.");
    const problem =
      (sent.to === "run" && run && whyRefused(order.type, sent, run, this.#runs.mode(run))) ||
      (order.type === "message" && messageProblem(order));
    if (problem) throw new Error(problem);
    return order.type === "message" ? { type: "message", text: order.text, photos: savePhotos(order.photos) } : order;
  }

  /** Sayso keeps a gated run's mode itself, so it needs no adapter to switch one to plan mode. */
  #switchGatedRunToPlan(order: StoredOrder): void {
    const run = order.target && this.#runs.find(order.target.run);
    if (!run?.gated || order.order?.type !== "plan" || !this.#handOver(order, run, "")) return;
    this.#runs.switchToPlan(run);
    this.#move(order, { state: "delivered" });
  }

  /** Says whether the order was handed over. It is checked again, since the run may have changed meanwhile. */
  #handOver(order: StoredOrder, run: Run, listener: string): boolean {
    const { type } = order.order as RunOrder;
    const reason = whyRefused(type, order.target as NonNullable<StoredOrder["target"]>, run, this.#runs.mode(run));
    if (reason) {
      this.#move(order, { state: "refused", reason });
      return false;
    }
    if (type === "plan") this.#runs.notePlanOrder(run);
    if (type === "stop") run.stoppingTurn = run.progress.turn;
    this.#runs.changed(run);
    return this.#move(order, { state: "handedOver", listener });
  }

  async #startTask(order: StoredOrder, { folder, worktree }: Extract<SentOrder, { to: "folder" }>): Promise<void> {
    const message = {
      ...(order.order as Extract<RunOrder, { type: "message" }>),
      order: keyOf(order.device, order.id),
    };
    try {
      this.#move(order, { state: "handedOver" });
      const result = await this.#tasks.start(folder, worktree, message).then(
        (session) => ({ state: "delivered", session }) as const,
        (error) => ({ state: "refused", reason: messageOf(error) }) as const,
      );
      this.#move(order, result);
    } catch {
      // The disk is full, which the database reports. The order is given up on at the next start.
    }
  }

  #giveUp(order: StoredOrder, reason: string): void {
    this.#move(order, { state: order.state === "queued" ? "refused" : "unconfirmed", reason });
  }

  #move({ device, id }: StoredOrder, changes: Pick<StoredOrder, "state" | "reason" | "session" | "listener">): boolean {
    const order = this.#orders.get(keyOf(device, id)) as StoredOrder;
    if (!nextStates[order.state].includes(changes.state)) return false;
    const moved = { ...order, ...changes, reason: changes.reason && oneLine(changes.reason, 500), at: Date.now() };
    this.#save(isOpen(moved) ? moved : { ...moved, order: undefined });
    if (isOpen(moved)) return true;
    this.#received.delete(keyOf(device, id));
    // The journal would keep a copy of the message, which may hold a token.
    this.#database.purgeSoon();
    return true;
  }

  #save(order: StoredOrder): StoredOrder {
    const key = keyOf(order.device, order.id);
    this.#table.put(key, order);
    this.#orders.set(key, order);
    if (isOpen(order)) this.#openOrders.set(key, order);
    else this.#openOrders.delete(key);
    this.emit("change");
    return order;
  }
}
