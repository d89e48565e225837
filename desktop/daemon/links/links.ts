import { messageOf } from "../../../shared/text.ts";
import type { Activity } from "../activity/activity.ts";
import type { RunChanges } from "../changes.ts";
import type { ConfigFile } from "../config.ts";
import type { Database } from "../database.ts";
import type { Feed } from "../feed.ts";
import type { Grants } from "../grants.ts";
import type { History } from "../history.ts";
import type { Orders } from "../orders/orders.ts";
import type { Tasks } from "../orders/tasks.ts";
import type { Problems } from "../problems.ts";
import { pushItems } from "../push/items.ts";
import { Pusher } from "../push/pusher.ts";
import type { Requests } from "../requests/requests.ts";
import type { Runs } from "../runs/runs.ts";
import { DeviceOrders } from "./device-orders.ts";
import { Devices } from "./devices.ts";
import { Invitations } from "./invitations.ts";
import type { Marks } from "./marks.ts";
import { startMoves } from "./moves.ts";
import { Numbering } from "./numbering.ts";
import { loadPasskeys } from "./passkey-loader.ts";
import { Publisher } from "./publisher.ts";
import { pushTargets } from "./push-targets.ts";
import { Queries } from "./queries.ts";
import { queryHandlers } from "./query-handlers.ts";
import { receiveMessage } from "./receive.ts";
import type { Connect } from "./socket.ts";
import { LinkStore } from "./store.ts";
import { Views } from "./views.ts";
import { Watchers } from "./watchers.ts";

export interface LinksDependencies {
  database: Database;
  connect: Connect;
  marks: Marks;
  relay: { url: string; publicUrl: string };
  appUrl: string;
  config: ConfigFile;
  problems: Problems;
  feed: Feed;
  history: History;
  grants: Grants;
  runs: Runs;
  requests: Requests;
  activity: Activity;
  orders: Orders;
  tasks: Tasks;
  changes: RunChanges;
  log(line: string): void;
}

export interface Links {
  devices: Devices;
  invitations: Invitations;
  views: Views;
  pusher: Pusher;
  close(): void;
}

/** All that talks to devices: pairing, their mailboxes and push. */
export function createLinks(needs: LinksDependencies): Links {
  const { database, connect, relay, appUrl, config, problems, feed, history, grants, runs, requests, log } = needs;
  const store = new LinkStore(database, grants, needs.marks);
  let isCopy = false;
  store.afterCopy(() => {
    isCopy = true;
    for (const link of store.all()) store.put({ ...link, restoredChange: feed.change }, true);
    for (const number of [...feed.cards.keys()]) requests.renew(number);
  });
  const devices = new Devices(store, {
    feed,
    problems,
    connect,
    log,
    receive: (...received) =>
      receiveMessage(
        { feed, history, requests, grants, orders, watchers, devices, views, pusher, queries, numbering },
        ...received,
      ),
  });
  const views = new Views({ ...needs, devices });
  const orders = new DeviceOrders(needs.orders, devices);
  const watchers = new Watchers(needs);
  orders.voidStale(isCopy);
  const numbering = new Numbering(feed, views);
  const publisher = new Publisher(devices, feed);
  const invitations = new Invitations({ connect, relay, appUrl, feed, devices, views });
  const pusher = new Pusher({
    targets: () => pushTargets({ feed, devices, publisher, views, watchers, log }),
    waiting: () => pushItems(feed, runs),
    deskUsedAt: (run) => runs.find(run)?.deskUsedAt ?? 0,
    extraHosts: () => config.read().config.pushHosts,
    log,
  });
  const queries = new Queries(feed, queryHandlers({ ...needs, pusher }));

  // An update of Sayso replaces its files, after which a running daemon could no longer load them.
  if (devices.channels().some(({ link }) => link.passkey)) loadPasskeys().catch((error) => log(messageOf(error)));
  for (const { link } of startMoves(devices, relay.publicUrl, appUrl)) pusher.moved(link.id);
  devices.on("change", () => pusher.wake());
  devices.on("change", () => {
    try {
      orders.voidStale();
    } catch (error) {
      log(messageOf(error));
    }
  });
  feed.on("slotChanged", (slot) => publisher.changed(slot));
  runs.on("turnEnd", () => pusher.wake());
  feed.on("cardRaised", () => pusher.wake());
  feed.on("cardSettled", () => pusher.wake());
  return {
    devices,
    invitations,
    views,
    pusher,
    close(): void {
      for (const part of [invitations, devices, pusher, views, watchers, publisher]) part.close();
    },
  };
}
