import { join } from "node:path";
import { Table } from "../../../desktop/daemon/table.ts";
import { fromJson, randomId, toJson } from "../../../shared/link/bytes.ts";
import { newDeviceLink } from "../../../shared/link/device/link.ts";
import { firstKeyring, open, seal } from "../../../shared/link/keyring.ts";
import { cardHash, DesktopMessage, signedPart } from "../../../shared/link/messages.ts";
import { makeSigningKey, sign } from "../../../shared/link/signature.ts";
import { Phone } from "../../support/phone.ts";
import { startLife } from "./desktop.ts";
import { HostileRelay } from "./relay.ts";

const DAY = 24 * 60 * 60_000;
/** Few, so that an old Allow often meets a new request with the very same text. */
const commands = ["npm test", "npm run build"];

/** What pairing leaves at both ends of two links, and the key of a thief who has read the desktop's files. */
export async function makeKeys() {
  const pair = async (id) => ({ id, keyring: await firstKeyring(randomId()), ...(await makeSigningKey()) });
  return { links: [await pair("phone"), await pair("tablet")], thief: await makeSigningKey() };
}

/** A desktop, two devices, the desk and a few agents, with a record of what each of them really did. */
export class World {
  /** Each is one run that makes one request. */
  agents = [];
  /** Every answer that a person gave: `{by, card, choice}`. */
  taps = [];
  /** Every card that the desktop raised, by number. */
  cards = new Map();

  constructor({ dice, time, home, database, keys }) {
    Object.assign(this, { dice, time, home, database, keys, relay: new HostileRelay(dice) });
    const now = Date.now();
    this.phones = keys.links.map(({ id, keyring, publicKey, privateKey }) => {
      const secrets = { id, token: id, peer: "", signingKey: publicKey, keyring };
      const times = { pairedAt: now, heardAt: now, heardEpoch: 0, epochsBegan: [now] };
      const rest = { name: id, may: "always", status: "paired", notes: 0, settledThrough: 0, push: { state: "off" } };
      new Table(database, "links").put(id, { ...secrets, ...times, ...rest });
      const link = newDeviceLink({ id, address: {}, keyring, signingKey: privateKey }, "desktop");
      const phone = new Phone({ ...link, status: "paired" }, (_, heard) => this.relay.connect(id, "device", heard));
      phone.open();
      return phone;
    });
    this.restart();
  }

  restart() {
    this.life?.daemon.close();
    if (this.life) this.life.alive = false;
    this.life = startLife({ ...this, linkOf: (token) => token });
    this.life.daemon.feed.on("cardRaised", (card) => this.cards.set(card.number, card));
    for (const agent of this.agents) agent.call = undefined;
  }

  /** One step of an agent: it asks, takes a reply that has come, or says how the request ended. */
  stepAgent(agent) {
    const { life } = this;
    if (agent.reply) {
      if (!agent.ending && agent.reply.kind !== "none") this.#go(agent, agent.reply.kind, { type: "resumed" });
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
      const run = { id: agent.id, agent: "Agent", cwd: join(this.home.folder, "..", "project"), coverage: "", control };
      const request = { kind: "command", tool: "Bash", command: agent.command };
      life.methods.ask({ id: agent.id, run, request }, call.signal).then(
        ({ decision }) => {
          if (!life.alive || agent.call !== call) return;
          agent.reply = decision;
          agent.handed.push({ decision: decision.kind, cards: this.cardsOf(agent).length });
        },
        () => {},
      );
    }
  }

  cardsOf(agent) {
    return [...this.cards.values()].filter(({ run }) => run.id === agent.id);
  }

  #go(agent, choice, ending) {
    agent.took = choice;
    agent.ending = ending;
    agent.call?.abort();
  }

  tap(phone, card, choice) {
    this.taps.push({ by: phone.link.id, card, choice });
    phone.answer(card, choice).catch(() => {});
  }

  #choice() {
    return this.dice.pick(["allow", "deny"]);
  }

  /** What people, programs and the clock do. */
  moves = {
    newRequest: () =>
      this.agents.push({ id: `run-${this.agents.length}`, command: this.dice.pick(commands), handed: [] }),
    agent: () => this.agents.length > 0 && this.stepAgent(this.dice.pick(this.agents)),
    loseReply: () => {
      const agent = this.dice.pick(this.agents.filter(({ call }) => call));
      agent?.call.abort();
      if (agent) Object.assign(agent, { call: undefined, reply: undefined });
    },
    tap: () => {
      const phone = this.dice.pick(this.phones);
      const card = this.dice.pick(phone.cards);
      if (card) this.tap(phone, card, this.#choice());
    },
    bothTap: () => {
      const number = this.dice.pick(this.phones[0].link.cards);
      for (const phone of this.phones) {
        const card = phone.cards.find((held) => held.number === number);
        if (card) this.tap(phone, card, this.#choice());
      }
    },
    terminal: () => {
      const agent = this.dice.pick(this.agents.filter(({ ending }) => !ending));
      const choice = this.#choice();
      if (agent) this.#go(agent, choice, { type: "desk", action: choice === "allow" ? "allowed" : "denied" });
    },
    inbox: (shown = this.dice.pick(this.life.methods.inbox({}))) => {
      if (!shown) return;
      const choice = this.#choice();
      this.taps.push({ by: "desk", card: this.cards.get(shown.number), choice });
      this.life.methods["inbox/answer"]({ card: shown.id, answer: { choice } }).catch(() => {});
    },
    deliver: () => this.relay.flying.length > 0 && this.relay.hand(this.relay.flying.shift()),
    admit: () => {
      const end = this.dice.pick(this.relay.ends.filter(({ ready }) => !ready));
      if (end) this.relay.admit(end);
    },
    wait: () => this.time.clock.tick(this.dice.pick([30, 30, 500, 2500, 6000, 31_000])),
    nextDay: () => {
      this.time.clock.setSystemTime(Date.now() + this.dice.pick([1, 1, 8]) * DAY);
      this.life.daemon.cleanUp();
    },
    killDaemon: () => this.restart(),
    killDaemonAtWrite: () => {
      this.life.dieIn = 1 + this.dice.below(4);
    },
    killApp: () => this.dice.pick(this.phones).open(),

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
