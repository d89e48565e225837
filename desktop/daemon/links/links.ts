import { pendingMoveCode } from "../../../shared/link/move.ts";
import { messageOf } from "../../../shared/text.ts";
import { attempt } from "../../workspace/index.ts";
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
import type { PushTarget } from "../push/sender.ts";
import type { Requests } from "../requests/requests.ts";
import type { Runs } from "../runs/runs.ts";
import type { Channel, Connect } from "./channel.ts";
import { DeviceOrders } from "./device-orders.ts";
import { DeviceSync } from "./device-sync.ts";
import { Devices } from "./devices.ts";
import { Invitations } from "./invitations.ts";
import { loadWebAuthn } from "./passkey.ts";
import { Publisher } from "./publisher.ts";
import { Queries } from "./queries.ts";
import { receiveMessage } from "./receive.ts";
import { LinkStore, type RemovalMarkers } from "./store.ts";
import { Views } from "./views.ts";
import { Watchers } from "./watchers.ts";

interface LinksDependencies {
  database: Database;
  connect: Connect;
  markers: RemovalMarkers;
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
  const { database, connect, relay, appUrl, config, problems, feed, grants, runs, requests, log } = needs;
  const store = new LinkStore(database, grants, needs.markers);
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
      receiveMessage({ ...needs, orders, watchers, devices, views, pusher, queries, sync }, ...received),
  });
  const views = new Views({ ...needs, devices });
  const orders = new DeviceOrders(needs.orders, devices);
  const watchers = new Watchers(needs);
  orders.endStale(isCopy);
  const publisher = new Publisher(devices, feed);
  const invitations = new Invitations({ connect, relay, appUrl, feed, devices, views });
  const pusher = new Pusher({
    targets: () => devices.channels().flatMap(pushTarget),
    waiting: () => pushItems(feed, runs),
    deskUsedAt: (run) => runs.find(run)?.deskUsedAt ?? 0,
    extraHosts: () => config.read().config.pushHosts,
    log,
  });
  const queries = new Queries({ ...needs, pusher });
  const sync = new DeviceSync({ feed, requests, orders, devices, views, pusher });

  /** There is none for a device that has no push subscription. */
  function pushTarget(channel: Channel): PushTarget | [] {
    const { link, online: connected } = channel;
    const { id, appUrl, subscription, push: health, quiet } = link;
    if (!subscription || channel.closed || link.unconfirmed) return [];
    const seal: PushTarget["seal"] = (push, card) => {
      // The push may make the device look in its mailbox.
      publisher.flush(channel);
      views.showSoon(channel);
      const open = card && feed.cards.get(card.number);
      if (!card || !open) return channel.seal({ type: "push", standing: channel.syncState, push });
      // A card that was cut down to fit gets a lower version, so that the whole card replaces it.
      const version = open.card.before && !card.before ? open.version - 1 : open.version;
      return channel.sealUpdate({ type: "card", card }, version, push);
    };
    const report: PushTarget["report"] = (push) => attempt(() => devices.save(channel, { push }));
    const moveCode = (): string | undefined => pendingMoveCode(channel.link);
    const watching = watchers.watchedBy(channel);
    return { id, appUrl, subscription, health, quiet, connected, watching, moveCode, seal, report };
  }

  // An update of Sayso replaces its files, after which a running daemon could no longer load them.
  if (devices.channels().some(({ link }) => link.passkey)) loadWebAuthn().catch((error) => log(messageOf(error)));
  for (const { link } of devices.startMoves(relay.publicUrl, appUrl)) pusher.moved(link.id);
  devices.on("change", () => pusher.wake());
  devices.on("change", () => attempt(() => orders.endStale()));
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
