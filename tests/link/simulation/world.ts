import { join } from "node:path";
import { Table } from "../../../desktop/daemon/table.ts";
import { fromJson, makeSigningKey, randomId, sign, toJson } from "../../../shared/link/bytes.ts";
import { newDeviceLink } from "../../../shared/link/device/link.ts";
import { firstKeyring, open, seal } from "../../../shared/link/keyring.ts";
import { cardHash, DesktopMessage, signedPart } from "../../../shared/link/messages.ts";
import { readHome, startLife, url, writeHome } from "./desktop.ts";
import { meaning, Person } from "./person.ts";
import { HostileRelay } from "./relay.ts";

const DAY = 24 * 60 * 60_000;
/** Few, so that an old Allow often meets a new request with the very same text, and one grant covers two. */
const commands = ["npm test", "npm test -- --update", "npm run build"];

/** What pairing leaves at both ends of two links, and the key of a thief who has read the desktop's files. */
export async function makeKeys() {
  const pair = async (id) => ({ id, keyring: await firstKeyring(randomId()), ...(await makeSigningKey()) });
  return { links: [await pair("phone"), await pair("tablet")], thief: await makeSigningKey() };
}

/** A desktop, two devices, the desk and a few agents, with a record of what each of them really did. */
export class World {
  /** Each is one run that makes one request. */
  agents = [];
  /** Every answer that a person gave: `{by, card, kind, covers, also}`. */
  taps = [];
  /** Every card that the desktop raised, by number. */
  cards = new Map();
  /** The message of every new task that was started. */
  tasks = [];
  /** It stands for the identity of state.db, which a restore from a copy changes. */
  stateFile = 0;
  #backups = [];

  constructor({ dice, time, home, database, keys }) {
    Object.assign(this, { dice, time, home, database, keys, relay: new HostileRelay(dice) });
    writeHome(this);
    const now = Date.now();
    this.people = keys.links.map(({ id, keyring, publicKey, privateKey }) => {
      const secrets = { id, token: id, peer: "", signingKey: publicKey, keyring };
      const times = { pairedAt: now, lastSeenAt: now, lastSeenEpoch: 0, epochsBegan: [now] };
      const rest = { name: id, may: "always", status: "paired", notes: 0, outcomesThrough: 0, push: { state: "off" } };
      new Table(database, "links").put(id, { ...secrets, ...times, ...rest, appUrl: url, relayUrl: url });
      const link = newDeviceLink({ id, address: { id }, keyring, signingKey: privateKey }, "desktop");
      return new Person({ ...link, status: "paired" }, this.#connectDevice);
    });
    /** With the copies of the app that a restore has replaced. */
    this.everyPerson = [...this.people];
    for (const person of this.people) person.open();
    this.restart();
  }

  #connectDevice = ({ id }, listener) => this.relay.connect(id, "device", listener);

  restart(whileStopped = () => {}) {
    this.life?.daemon.close();
    if (this.life) this.life.alive = false;
    whileStopped();
    this.time.clock.setSystemTime(Date.now() + 50);
    this.life = startLife(this);
    const { feed } = this.life.daemon;
    for (const { card } of feed.cards.values()) this.cards.set(card.number, card);
    feed.on("cardRaised", (card) => this.cards.set(card.number, card));
    for (const agent of this.agents) agent.call = undefined;
  }

  /** One step of an agent: it asks, takes a reply that has come, or says how the request ended. */
  stepAgent(agent) {
    const { life } = this;
    if (agent.reply) {
      if (!agent.ending && agent.reply.decision !== "none") this.#go(agent, agent.reply, { type: "resumed" });
      agent.reply = undefined;
      agent.call = undefined;
    } else if (agent.ending && !agent.told) {
      life.methods.settle({ id: agent.id, ending: agent.ending }).then(
        () => {
          agent.told ||= life.alive;
        },
        (error) => {
          if (life.alive) throw error;
        },
      );
    } else if (!agent.ending && !agent.call) {
      const call = new AbortController();
      agent.call = call;
      const control = { type: "attached", mode: "default" };
      const run = {
        id: agent.id,
        agent: "Agent",
        cwd: join(this.home.folder, "..", "project"),
        coverage: "",
        orders: ["stop"],
        control,
      };
      const request = { kind: "command", tool: "Bash", command: agent.command, stoppable: true };
      const ask = async () => life.methods.ask({ id: agent.id, run, request }, call.signal);
      ask().then(
        ({ decision, unasked }) => {
          if (!life.alive || agent.call !== call) return;
          const { number, by, device } = (!unasked && life.daemon.history.ofRequest(agent.id)?.outcome) || {};
          const from = by === "desk" ? by : device?.link;
          agent.reply = { decision: decision.kind, unasked, card: number, from };
          if (decision.kind !== "none") agent.handed.push(agent.reply);
          // A decision that needed no card is final, and the agent reports nothing.
          if (decision.kind !== "none" && unasked) {
            this.#go(agent, agent.reply, { type: "resumed" });
            agent.told = true;
          }
        },
        () => {},
      );
    }
  }

  cardsOf(agent) {
    return [...this.cards.values()].filter(({ run }) => run.id === agent.id);
  }

  agentOf(run) {
    return this.agents.find(({ id }) => id === run);
  }

  #go(agent, took, ending) {
    agent.took = took;
    agent.ending = ending;
    agent.call?.abort();
  }

  tap(person, card, choice = this.#choiceOn(card)) {
    const tap = person.tap(card, choice);
    this.taps.push(tap);
    return tap.done;
  }

  answerAtDesk(shown, { id, kind, covers } = this.#choiceOn(shown)) {
    // A grant at the desk names every card that is waiting.
    const also = this.life.methods.inbox({}).map(({ number }) => number);
    this.taps.push({ by: "desk", card: this.cards.get(shown.number), kind, covers, also });
    this.life.methods["inbox/answer"]({ card: shown.id, answer: { choice: id } }).catch(() => {});
  }

  #choiceOn({ choices }) {
    const kind = this.dice.weigh({ allow: 6, grant: 5, deny: 5, denyAndStop: 2, denyAlways: 1 });
    const offered = choices.filter((choice) => choice.kind === kind);
    return this.dice.pick(offered) ?? choices.find((choice) => choice.kind === meaning(kind));
  }

  /** The relay's connections that can be made just now. */
  get reachableEnds() {
    const isOffline = ({ link, end }) => end === "device" && this.people.find((one) => one.link.id === link).offline;
    return this.relay.ends.filter((end) => !isOffline(end));
  }

  goOffline(person) {
    person.offline = true;
    for (const end of this.relay.ends) if (end.ready && !this.reachableEnds.includes(end)) this.relay.cut(end);
  }

  #backUpDesktop() {
    const home = readHome(this);
    const over = this.agents.filter(({ told }) => told);
    const withCard = this.agents.filter((agent) => this.life.daemon.feed.cards.has(this.cardsOf(agent).at(-1)?.number));
    return () => {
      const isInPlace = this.dice.below(2) === 0;
      if (!isInPlace) this.stateFile += 1;
      for (const agent of this.agents.filter((one) => !over.includes(one))) {
        agent.rolledBack = true;
        agent.forgotten ||= isInPlace || !withCard.includes(agent);
      }
      this.restart(() => writeHome(this, home));
    };
  }

  backUpDevice(index) {
    const backup = this.people[index].backUp();
    return () => {
      this.people[index].close();
      this.people[index] = Person.restore(backup, this.#connectDevice);
      this.everyPerson.push(this.people[index]);
      this.people[index].open();
    };
  }

  /** What people, programs and the clock do. */
  moves = {
    newRequest: (command = this.dice.pick(commands)) =>
      this.agents.push({ id: `run-${this.agents.length}`, command, handed: [] }),
    agent: () => this.agents.length > 0 && this.stepAgent(this.dice.pick(this.agents)),
    loseReply: () => {
      const agent = this.dice.pick(this.agents.filter(({ call }) => call));
      agent?.call.abort();
      if (agent) Object.assign(agent, { call: undefined, reply: undefined });
    },
    tap: () => {
      const person = this.dice.pick(this.people);
      const card = this.dice.pick(person.inbox);
      if (card) this.tap(person, card);
    },
    bothTap: () => {
      const number = this.dice.pick(this.people[0].link.cards);
      for (const person of this.people) {
        const card = person.inbox.find((held) => held.number === number);
        if (card) this.tap(person, card);
      }
    },
    /** One card after another, in any order. */
    clearInboxOffline: async () => {
      const person = this.dice.pick(this.people);
      this.goOffline(person);
      for (let left = person.inbox.length; left > 0 && person.inbox.length > 0; left--) {
        await this.tap(person, this.dice.pick(person.inbox));
      }
    },
    comeOnline: () => {
      for (const person of this.people) person.offline = false;
    },
    terminal: () => {
      const agent = this.dice.pick(this.agents.filter(({ ending }) => !ending));
      const [decision, action] = this.dice.pick([
        ["allow", "allowed"],
        ["deny", "denied"],
      ]);
      if (agent) this.#go(agent, { decision }, { type: "desk", action });
    },
    inbox: () => {
      const shown = this.dice.pick(this.life.methods.inbox({}));
      if (shown) this.answerAtDesk(shown);
    },
    backUp: () =>
      this.#backups.push(this.dice.below(2) === 0 ? this.#backUpDesktop() : this.backUpDevice(this.dice.below(2))),
    restore: () => this.dice.pick(this.#backups)?.(),
    deliver: () => this.relay.flying.length > 0 && this.relay.hand(this.relay.flying.shift()),
    admit: () => {
      const end = this.dice.pick(this.reachableEnds.filter(({ ready }) => !ready));
      if (end) this.relay.admit(end);
    },
    wait: () => this.time.clock.tick(this.dice.pick([30, 30, 500, 2500, 6000, 31_000])),
    nextDay: (days = this.dice.pick([1, 1, 8])) => {
      this.time.clock.setSystemTime(Date.now() + days * DAY);
      this.life.daemon.cleanUp();
    },
    killDaemon: () => this.restart(),
    killDaemonAtWrite: () => {
      this.life.dieIn = 1 + this.dice.below(4);
    },
    killApp: () => this.dice.pick(this.people).open(),

    /** A thief with the desktop's keys seals an Allow of their own. */
    forgeAnswer: async () => {
      const { link } = this.dice.pick(this.life.daemon.links.devices.channels());
      const card = this.dice.pick([...this.life.daemon.feed.cards.values()])?.card;
      if (!card) return;
      const answer = { choice: "allow" };
      const json = toJson({ type: "answer", id: randomId(), card: card.number, hash: await cardHash(card), answer });
      const signature = await sign(this.keys.thief.privateKey, signedPart(link.id, json));
      const frame = seal(link.keyring, "toDesktop", Buffer.concat([signature, json]));
      this.relay.hand({ link: link.id, to: "desktop", key: "forged", frame });
    },
    /** The same thief swaps a card on its way for a harmless one, hoping for a real Allow. */
    forgeCard: () => {
      for (const [index, letter] of this.relay.flying.entries()) {
        const { keyring } = this.life.daemon.links.devices.channels().find(({ link }) => link.id === letter.link).link;
        const message = fromJson(DesktopMessage, open(keyring, "toDevice", letter.frame));
        if (message?.content?.type !== "card") continue;
        message.content.card.body.command = "ls";
        this.relay.flying[index] = { ...letter, frame: seal(keyring, "toDevice", toJson(message)) };
        return;
      }
    },
  };
}
