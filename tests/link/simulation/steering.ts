import { writeFileSync } from "node:fs";
import { canTakeBack } from "../../../shared/link/device/link.ts";
import { Adapter } from "./adapter.ts";
import { readHome, writeHome } from "./desktop.ts";

/** Runs in a world, and the people who watch them and give them orders. */
export class Steering {
  /** Every order that a person gave: `{person, run, order, after}`, and `id` once the app has queued it. */
  given = [];
  /** By person: `{run, stop}` for the run on their screen. */
  screens = new Map();
  /** The people who have scrolled back. */
  scrolled = new Set();
  wasRestored = false;
  #backups = [];

  constructor(world, runs = ["run-a", "run-b"]) {
    this.world = world;
    this.dice = world.dice;
    this.adapters = runs.map((id) => new Adapter(world, id));
    writeFileSync(world.home.config, JSON.stringify({ folders: [{ path: this.adapters[0].run.cwd, agent: "own" }] }));
  }

  /** With no `run`, it starts a new task. */
  give(person, run, type = "message") {
    const order = type === "message" ? { type, text: `message ${this.given.length}` } : { type };
    const after = this.given.filter((other) => other.person === person && other.run === run?.id && other.id);
    const given = { person, run: run?.id, order, after };
    this.given.push(given);
    const queuing = run ? person.order(run, order) : person.startTask(person.link.desktop.folders[0].id, order);
    queuing.then(
      (id) => (given.id = id),
      (error) => {
        if (!/already waiting/.test(error.message)) throw error;
      },
    );
    return given;
  }

  /** With no `run`, the person leaves the run's screen. */
  look(person, run) {
    this.screens.get(person)?.stop();
    if (run) this.screens.set(person, { run, stop: person.watch(run) });
    else this.screens.delete(person);
  }

  /** Only a restore that the desktop can detect: after any other, it may apply an order twice. */
  backUpDesktop() {
    const { world } = this;
    const home = readHome(world);
    return () => {
      world.stateFile += 1;
      this.wasRestored = true;
      world.restart(() => writeHome(world, home));
    };
  }

  #person = () => this.dice.pick(this.world.people);
  #adapter = () => this.dice.pick(this.adapters);

  moves = {
    adapter: () => this.#adapter().step(),
    work: () => {
      // This lets the last page go, so that many are on their way.
      this.world.time.clock.tick(250);
      const adapter = this.#adapter();
      for (let left = 1 + this.dice.below(3); left > 0; left--) {
        const call = this.dice.pick([undefined, ...adapter.steps.filter(({ state }) => state === "running")]);
        if (call) adapter.endCall(call);
        else adapter.startCall();
      }
      adapter.step();
    },
    sayMuch: () => {
      const adapter = this.#adapter();
      for (let left = this.dice.pick([1, 1, 5]); left > 0; left--) adapter.sayMuch();
    },
    hangUp: () => this.#adapter().hangUp(),
    restartAdapter: () => this.#adapter().restart(),
    order: () => {
      const person = this.#person();
      const run = this.dice.pick(person.link.runs);
      if (run) this.give(person, run, this.dice.weigh({ message: 4, stop: 1 }));
    },
    newTask: () => {
      const person = this.#person();
      if (person.link.desktop.folders?.length) this.give(person);
    },
    takeBack: () => {
      const person = this.#person();
      const order = this.dice.pick(person.link.orders.filter(canTakeBack));
      if (order) person.takeBack(order.id);
    },
    look: () => this.look(this.#person(), this.dice.pick([undefined, ...this.adapters])?.id),
    scrollBack: () => {
      const person = this.#person();
      const screen = this.screens.get(person);
      if (!screen) return;
      this.scrolled.add(person);
      person.loadOlder(screen.run).catch(() => {});
    },
    goOffline: () => this.world.goOffline(this.#person()),
    killApp: () => {
      const person = this.#person();
      person.open();
      this.look(person, this.screens.get(person)?.run);
    },
    backUp: () =>
      this.#backups.push(this.dice.below(2) === 0 ? this.backUpDesktop() : this.world.backUpDevice(this.dice.below(2))),
    restore: () => this.dice.pick(this.#backups)?.(),
    nextDay: () => {
      // A run that had ended would be forgotten, with its steps.
      for (const { run } of this.adapters) this.world.life.methods["run/report"]({ run }).catch(() => {});
      this.world.moves.nextDay();
    },
  };
}
