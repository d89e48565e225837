import type { ConfigFile } from "../config.ts";
import type { Database } from "../database.ts";
import type { Feed } from "../feed.ts";
import type { Grants } from "../grants.ts";
import type { History } from "../history.ts";
import type { Problems } from "../problems.ts";
import { Pusher } from "../push/pusher.ts";
import { itemOf } from "../push/timing.ts";
import type { Requests } from "../requests/requests.ts";
import type { Runs } from "../runs/runs.ts";
import { Devices } from "./devices.ts";
import { Invitations } from "./invitations.ts";
import { Publisher } from "./publisher.ts";
import { pushTargets } from "./push-targets.ts";
import { receiveMessage } from "./receive.ts";
import type { Connect } from "./socket.ts";
import { Views } from "./views.ts";

export interface LinksDependencies {
  database: Database;
  connect: Connect;
  relay: { url: string; publicUrl: string };
  appUrl: string;
  config: ConfigFile;
  problems: Problems;
  feed: Feed;
  history: History;
  grants: Grants;
  runs: Runs;
  requests: Requests;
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
  const devices = new Devices(database, grants, {
    feed,
    connect,
    log,
    receive: (...received) =>
      receiveMessage({ feed, history, requests, grants, runs, devices, views, pusher }, ...received),
  });
  const views = new Views({ problems, config, runs, grants, devices });
  const publisher = new Publisher(devices);
  const invitations = new Invitations({ connect, relay, appUrl, feed, devices, views });
  const pusher = new Pusher({
    targets: () => pushTargets({ feed, devices, publisher, log }),
    waiting: () => [...feed.cards.values()].map(({ card }) => itemOf(card)),
    deskUsedAt: (run) => runs.find(run)?.deskUsedAt ?? 0,
    extraHosts: () => config.read().config.pushHosts,
    log,
  });

  feed.on("slotChanged", (slot) => publisher.changed(slot, feed.cards.has(slot)));
  feed.on("cardRaised", () => pusher.wake());
  feed.on("cardSettled", () => pusher.wake());
  return {
    devices,
    invitations,
    views,
    pusher,
    close(): void {
      for (const part of [invitations, devices, pusher, views]) part.close();
    },
  };
}
