import { EventEmitter, once } from "node:events";
import { WebSocket } from "ws";
import { queueAnswer, queueNote, queueQuiet } from "../../shared/link/device/exchange.ts";
import { answersByCard, isOpenOrder } from "../../shared/link/device/link.ts";
import { queueOrder, takeBack } from "../../shared/link/device/orders.ts";
import { Session } from "../../shared/link/device/session.ts";
import { loadOlderSteps, loadStepOutput, watchSteps } from "../../shared/link/device/watch.ts";
import { readInvitation } from "../../shared/link/pairing/code.ts";
import { join } from "../../shared/link/pairing/join.ts";
import { connectMailbox } from "../../shared/mailbox/connection.ts";

const openSocket = (url) => new WebSocket(url);
export const connectDevice = (address, listener) => connectMailbox(address, { openSocket }, listener);

/** A phone with no screen: the real device code, on a store in memory. `connect` may stand between it and the relay. */
export class Phone {
  /** The state of its one link. */
  link;
  reach = "connecting";
  /** Whether it tells the desktop that a person can see it, which holds pushes back. */
  visible = true;
  /** By run: what holds its steps. */
  copies = new Map();
  #cards = new Map();
  #events = new EventEmitter().setMaxListeners(0);
  #session;
  #connect;

  store = {
    link: async () => this.link,
    signingKey: async () => this.link.signingKey,
    update: async (_id, change) => {
      const step = change(this.link);
      this.link = step.link;
      for (const card of step.added) this.#cards.set(card.number, card);
      for (const number of step.removed) this.#cards.delete(number);
      this.#events.emit("change");
      return step;
    },
  };

  constructor(link, connect = connectDevice) {
    this.link = link;
    this.#connect = connect;
  }

  /** The open cards, the oldest first. */
  get cards() {
    return [...this.#cards.values()].sort((a, b) => a.number - b.number);
  }

  /** Opens the app. */
  open() {
    this.#session?.close();
    this.#session = new Session(this.store, this.link.id, {
      connect: (listener) => this.#connect(this.link.address, listener),
      isVisible: () => this.visible,
      onConnection: (reach) => {
        this.reach = reach;
        this.#events.emit("change");
      },
      onError: (error) => console.error(error),
    });
  }

  /** Closes the app. What it has stored stays. */
  close() {
    this.#session?.close();
    this.#session = undefined;
  }

  /** Waits until `look` gives something truthy, looking again at each change. */
  async until(look, timeout = 30_000) {
    let found = look();
    const patience = new AbortController();
    const timer = setTimeout(() => patience.abort(), timeout);
    for (; !found; found = look()) {
      await once(this.#events, "change", { signal: patience.signal }).catch(() => {
        const state = { cards: this.cards.map(({ line }) => line), history: this.link.history.slice(0, 5) };
        throw new Error(`The phone gave up waiting for ${look}\n${JSON.stringify(state, undefined, 2)}`);
      });
    }
    clearTimeout(timer);
    return found;
  }

  /** Waits for an open card that this phone has not answered. `match` is a test, or a part of the card's line. */
  card(match = "") {
    const fits = typeof match === "string" ? (card) => card.line.includes(match) : match;
    const isFree = ({ number }) => !answersByCard(this.link).has(number);
    return this.until(() => [...this.#cards.values()].find((card) => fits(card) && isFree(card)));
  }

  /** `choice` is a choice's id or kind, or a test of one. `rest` holds `text`, `replies` or `entries`. */
  async answer(card, choice, rest = {}, prove = undefined) {
    const fits = typeof choice === "string" ? ({ id, kind }) => id === choice || kind === choice : choice;
    const picked = card.choices.find(fits);
    if (!picked) throw new Error(`${choice} is not among ${JSON.stringify(card.choices)}`);
    await queueAnswer(this.store, this.link.id, card, { choice: picked.id, ...rest }, prove);
    await this.#session?.flush();
  }

  /** Waits for a card's outcome: by default, one that no longer waits on the agent. */
  outcome(card, fits = ({ progress }) => progress !== "released") {
    return this.until(() => this.link.history.find((outcome) => outcome.number === card.number && fits(outcome)));
  }

  /** Sends a note, and waits until the desktop has taken it. */
  async note(note) {
    await queueNote(this.store, this.link.id, note);
    await this.#session?.flush();
    await this.until(() => this.link.notes.length === 0);
  }

  query(query) {
    return this.#session.query(query);
  }

  /** Resolves once the desktop has dealt with all that this phone sent before, and has said how things stand. */
  caughtUp() {
    return this.note({ type: "arrived", push: "none" });
  }

  async setQuiet(change) {
    await queueQuiet(this.store, this.link.id, () => change);
    await this.caughtUp();
  }

  /** Waits for a run, live or ended. `match` is its id, or a test. */
  run(match) {
    const fits = typeof match === "string" ? ({ id }) => id === match : match;
    return this.until(() => [...this.link.runs, ...this.link.endedRuns].find(fits));
  }

  /** Gives an order, and gives its id. `run` is a run as the phone showed it, or the id of one as it shows it now. */
  async order(run, order, prove = undefined) {
    const { id, turn, nearestMode } = typeof run === "string" ? await this.run(run) : run;
    return this.#queueOrder({ to: "run", run: id, turn, mode: nearestMode, order }, prove);
  }

  startTask(folder, message, worktree = false, prove = undefined) {
    return this.#queueOrder({ to: "folder", folder, worktree, order: message }, prove);
  }

  async takeBack(order) {
    await takeBack(this.store, this.link.id, order);
    await this.#session?.flush();
  }

  /** Waits for an order's status: by default, for its end. */
  orderStatus(id, fits = (order) => !isOpenOrder(order)) {
    return this.until(() => this.link.orders.find((order) => order.id === id && fits(order)));
  }

  /** Taps Stop once the phone shows the turn that is under way, and waits until the desktop has the order. */
  async stop(run) {
    await this.caughtUp();
    const shown = await this.run(({ id, orders }) => id === run && orders.includes("stop"));
    return this.orderStatus(await this.order(shown, { type: "stop" }), ({ state }) => state !== "sending");
  }

  /** Opens a run's screen, until the function that it gives is called or the app is closed. */
  watch(run) {
    return watchSteps(this.#session, run, this.#copyOf(run));
  }

  steps(run) {
    return this.copies.get(run)?.value?.steps ?? [];
  }

  loadOlder(run) {
    return loadOlderSteps(this.#session, run, this.#copyOf(run));
  }

  output(run, number) {
    return loadStepOutput(this.#session, run, this.#copyOf(run), number);
  }

  #copyOf(run) {
    if (!this.copies.has(run)) {
      const set = (copy, key, value) => {
        copy[key] = value;
        this.#events.emit("change");
        return true;
      };
      this.copies.set(run, new Proxy({}, { set }));
    }
    return this.copies.get(run);
  }

  async #queueOrder(order, prove) {
    const id = await queueOrder(this.store, this.link.id, order, prove);
    await this.#session?.flush();
    return id;
  }
}

/** Takes a pairing link as a phone would, and gives the phone once it is paired. */
export async function joinPhone(sandbox, url, onDigits, { name = "Phone", connect = connectDevice, ...rest } = {}) {
  const ended = new AbortController();
  sandbox.defer(() => ended.abort());
  const link = await join({ ...readInvitation(url), name, connect, onDigits, signal: ended.signal, ...rest });
  const phone = new Phone(link, connect);
  sandbox.defer(() => phone.close());
  phone.open();
  await phone.until(() => phone.link.status === "paired");
  return phone;
}

export async function pairPhone({ sandbox, client }, { may = "always", ...options } = {}) {
  const { id, url } = await client.call("pair/start", { may, passkey: false });
  let confirmed;
  const typeDigits = (digits) => {
    confirmed = client.call("pair/confirm", { id, digits });
  };
  const phone = await joinPhone(sandbox, url, typeDigits, options);
  await confirmed;
  return phone;
}
