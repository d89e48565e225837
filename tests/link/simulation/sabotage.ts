import { Feed } from "../../../desktop/daemon/feed.ts";
import { Channel } from "../../../desktop/daemon/links/channel.ts";
import { DeviceOrders } from "../../../desktop/daemon/links/device-orders.ts";
import { MailboxSync } from "../../../desktop/daemon/links/mailbox-sync.ts";
import { Watchers } from "../../../desktop/daemon/links/watchers.ts";
import { Orders } from "../../../desktop/daemon/orders/orders.ts";
import { Requests } from "../../../desktop/daemon/requests/requests.ts";
import { RequestStore } from "../../../desktop/daemon/requests/store.ts";
import { Table } from "../../../desktop/daemon/table.ts";
import { Session } from "../../../shared/link/device/session.ts";
import { Person } from "./person.ts";
import { HostileRelay } from "./relay.ts";

/** Puts `instead` in a method's place. It gets the real method first, and then the arguments. */
function wrap(owner, name, instead) {
  const real = owner[name];
  if (typeof real !== "function") throw new Error(`There is no method ${name} to wrap.`);
  owner[name] = function (...values) {
    return instead.call(this, real.bind(this), ...values);
  };
}

/** Changes what each device finds in its store. */
function tamperWithStore(change) {
  wrap(Person.prototype, "open", function (open) {
    wrap(this.store, "update", (update, id, step) => update(id, (link) => step({ ...link, ...change(link) })));
    wrap(this.store, "link", (read, id) => read(id).then((link) => link && { ...link, ...change(link) }));
    open();
  });
}

/** `choose` picks the frame to send in place of an answer that is sent again. */
function tamperWithResends(choose) {
  wrap(HostileRelay.prototype, "connect", (connect, link, end, ...rest) => {
    const mailbox = connect(link, end, ...rest);
    const first = new Map();
    if (end === "desktop") return mailbox;
    wrap(mailbox, "put", (put, key, version, frame) => {
      const chosen = key.length > 1 && first.has(key) ? choose(first.get(key)) : frame;
      if (!first.has(key)) first.set(key, frame);
      if (chosen) put(key, version, chosen);
    });
    return mailbox;
  });
}

/** Changes each page of steps as a device receives it. */
function tamperWithPages(change) {
  wrap(Session.prototype, "listen", (listen, listener) =>
    listen((event) => listener(event.type === "steps" ? { ...event, ...change(event) } : event)),
  );
}

/**
 * Each takes one safeguard away, from outside the product, and says which promise must then break. `now.world` is the
 * world that is being played. With `ofRuns`, it shows in the schedules of steps and orders.
 */
export const sabotages = {
  "naming the cards that a grant allows": {
    breaks: /let run though \w+ refused it/,
    apply: (now) =>
      wrap(Requests.prototype, "answer", (answer, number, given, device) => {
        // Only refused cards are added, so that the first promise to break is the one about refusals.
        const refused = now.world.people.find(({ link }) => link.id === device?.link)?.taps ?? [];
        const also = refused.filter(({ kind }) => kind.startsWith("deny")).map(({ card }) => card.number);
        return answer(number, { ...given, also: [...(given.also ?? []), ...also] }, device);
      }),
  },
  "saving a grant only once its answer has won": {
    breaks: /a losing answer left a grant/,
    apply: (now) =>
      wrap(RequestStore.prototype, "save", (save, open, next, ...rest) => {
        const outcome = save(open, next, ...rest);
        const { grant } = next.state.answer?.lasting ?? {};
        if (grant) new Table(now.world.database, "grants").put(grant.id, grant);
        return outcome;
      }),
  },
  "the notice of a late answer": {
    breaks: /is not told how its \w+ ended/,
    apply: () => tamperWithStore(() => ({ lateAnswers: [] })),
  },
  "the device's signature": {
    breaks: /nobody gave|nobody else allowed/,
    apply: () => wrap(crypto.subtle, "verify", (verify, ...values) => verify(...values).then(() => true)),
  },
  "the card's hash": {
    breaks: /nobody gave|nobody else allowed/,
    apply: () => wrap(crypto.subtle, "digest", (digest, name) => digest(name, new Uint8Array())),
  },
  "the order of outcomes": {
    breaks: /an older outcome has replaced|lacks a card's last outcome/,
    apply: () => tamperWithStore(({ versions }) => ({ versions: new Map([...versions].map(([slot]) => [slot, 0])) })),
  },
  "the order of the open cards": {
    breaks: /a settled card has come back/,
    apply: () => tamperWithStore(({ syncState }) => ({ syncState: { ...syncState, change: 0 } })),
  },
  "the list of open cards": {
    breaks: /a settled card has come back/,
    apply: () => Object.defineProperty(Feed.prototype, "open", { get: () => [[0, Number.MAX_SAFE_INTEGER]] }),
  },
  "sending an answer again": {
    breaks: /an answer is still queued/,
    apply: () => tamperWithResends(() => undefined),
  },
  "sealing a queued answer again": {
    breaks: /an answer is still queued/,
    apply: () => tamperWithResends((first) => first),
  },
  "calling back a device whose epoch is erased": {
    breaks: /an answer is still queued|wrong cards|lacks a card's last outcome/,
    apply: () => wrap(Channel.prototype, "reply", (reply, message) => message.type === "catchUp" || reply(message)),
  },
  "resending what the device's own list lacks": {
    breaks: /wrong cards|lacks a card's last outcome/,
    apply: () => wrap(MailboxSync.prototype, "resendMissing", () => {}),
  },
  "storing an answer before its release": {
    breaks: /two answers to one card|its card can be answered again|has come back|no phone is told so/,
    apply: () => wrap(Table.prototype, "put", (put, id, record) => record.answer || put(id, record)),
  },
  "the agent's report before Resumed": {
    breaks: /the agent did not take|lacks a card's last outcome/,
    apply: () =>
      wrap(Feed.prototype, "addOutcome", (add, { outcome, version }) =>
        add({ outcome: { ...outcome, progress: outcome.progress?.replace("released", "resumed") }, version }),
      ),
  },
  "waiting for a device's earlier orders": {
    ofRuns: true,
    breaks: /overtook an earlier order/,
    apply: () =>
      wrap(DeviceOrders.prototype, "receive", (receive, channel, message) =>
        receive(channel, { ...message, after: [] }),
      ),
  },
  "storing an order's state before it is handed over": {
    ofRuns: true,
    breaks: /was applied twice|was applied, and a phone says/,
    apply: () => wrap(Table.prototype, "put", (put, id, record) => record.state === "handedOver" || put(id, record)),
  },
  "remembering a take-back that came before its order": {
    ofRuns: true,
    breaks: /was applied, and a phone says|an order never ended/,
    apply: () =>
      wrap(Orders.prototype, "takeBack", function (takeBack, id, device) {
        return this.status(device, id) && takeBack(id, device);
      }),
  },
  "doubting what came before a restore": {
    ofRuns: true,
    breaks: /was applied twice|was applied, and a phone says|has the wrong steps|steps are doubled/,
    apply: () =>
      wrap(Table.prototype, "put", (put, id, record) =>
        put(id, record.keyring ? { ...record, restoredChange: 0 } : record),
      ),
  },
  "noticing that a page of steps is missing": {
    ofRuns: true,
    breaks: /has the wrong steps/,
    apply: () => tamperWithPages((message) => ({ page: { ...message.page, from: Math.min(message.page.from, 1) } })),
  },
  "the order of pages of steps": {
    ofRuns: true,
    breaks: /a finished step is running again|steps have gone/,
    apply: () => {
      let change = Number.MAX_SAFE_INTEGER / 2;
      tamperWithPages(() => ({ change: Math.floor(change++) }));
    },
  },
  "sending steps only to a device that watches": {
    ofRuns: true,
    breaks: /steps went to a phone that was not looking/,
    apply: () =>
      wrap(Watchers.prototype, "receive", (receive, channel, watch) => watch.copy && receive(channel, watch)),
  },
};
