import type { MailboxOptions } from "../../shared/mailbox/connection.ts";
import type { Handlers, Home } from "../../shared/socket.ts";
import { messageOf } from "../../shared/text.ts";
import { Activity } from "./activity/activity.ts";
import { RunChanges } from "./changes.ts";
import { ConfigFile } from "./config.ts";
import type { Database } from "./database.ts";
import { Feed } from "./feed.ts";
import { Grants } from "./grants.ts";
import { History } from "./history.ts";
import type { Connect } from "./links/channel.ts";
import { createLinks, type Links } from "./links/links.ts";
import { isPaired, type RemovalMarkers } from "./links/store.ts";
import { deskMethods } from "./methods.ts";
import { Orders } from "./orders/orders.ts";
import { type TaskAgent, Tasks } from "./orders/tasks.ts";
import { Problems } from "./problems.ts";
import { ProjectNames } from "./project-names.ts";
import { DenialNotices } from "./requests/denial-notices.ts";
import { Judge } from "./requests/judge.ts";
import { LastingAnswers } from "./requests/lasting.ts";
import { Requests } from "./requests/requests.ts";
import { RequestStore } from "./requests/store.ts";
import { runMethods } from "./run-methods.ts";
import { Runs } from "./runs/runs.ts";
import { RunStore } from "./runs/store.ts";

const CLEAN_UP_MS = 10 * 60_000;

export interface DaemonOptions {
  home: Home;
  version: string;
  /** The daemon connects to `url`, and devices to `publicUrl`. An embedded relay has its own `openSocket`. */
  relay: { url: string; publicUrl: string; embedded: boolean } & Partial<MailboxOptions>;
  appUrl: string;
  /** The agents that can start a task for a device. */
  agents?: TaskAgent[];
  log(line: string): void;
  /** Told whether the machine should stay awake, whenever that changes. */
  onBusy?(busy: boolean): void;
}

export interface Daemon {
  handlers: Handlers;
  config: ConfigFile;
  problems: Problems;
  feed: Feed;
  history: History;
  runs: Runs;
  orders: Orders;
  tasks: Tasks;
  activity: Activity;
  links: Links;
  /** Forgets what has expired, and starts new key epochs. */
  cleanUp(): Promise<void>;
  close(): void;
}

/** Makes the daemon's parts and connects their events. The disk and the network are passed in, so it can be simulated. */
export function createDaemon(
  options: DaemonOptions,
  database: Database,
  connect: Connect,
  markers: RemovalMarkers,
): Daemon {
  const { home, agents = [], log } = options;
  const config = new ConfigFile(home.config, database);
  const problems = new Problems();
  const history = new History(database);
  const feed = new Feed(database, history.published());
  const names = new ProjectNames(database);
  const grants = new Grants(database, names, config);
  const runStore = new RunStore(database);
  const { reads } = runStore;
  const runs = new Runs({ store: runStore, home, config, names });
  const judge = new Judge({ runs, reads, grants, config });
  const store = new RequestStore(database, feed, history, grants);
  const hasLink = (link: string): boolean => isPaired(database, link);
  const lasting = new LastingAnswers(grants, config, hasLink);
  const requests = new Requests({ feed, history, runs, lasting, judge, store, isPaired: hasLink, log });
  const denials = new DenialNotices(runs, requests);
  const tasks = new Tasks({ store: runStore, home, config, names, runs, agents });
  const orders = new Orders(database, runs, tasks);
  const activity = new Activity({ database, config, feed, runs, judge, orders });
  const changes = new RunChanges(runs, () => links.devices.channels().some(({ online, visible }) => online && visible));
  const parts = { config, problems, feed, history, grants, runs, requests, orders, tasks, activity };
  const links: Links = createLinks({ ...options, ...parts, changes, database, connect, markers });

  /** For work that nobody waits on. It fails only when the disk does, and then it changes nothing. */
  async function logFailure(work: () => unknown): Promise<void> {
    try {
      await work();
    } catch (error) {
      log(messageOf(error));
    }
  }

  database.on("problem", () => problems.set("database", database.problem));
  config.on("change", () => problems.set("config", config.read().broken));
  config.on("change", () => logFailure(() => requests.review()));
  config.on("change", () => logFailure(() => config.remember()));
  runs.on("modeChange", (run) => logFailure(() => requests.review(run)));
  runs.on("end", (run) => logFailure(() => orders.endRun(run)));
  runs.on("end", (run) => logFailure(() => activity.closeSteps(run)));
  runs.on("turnEnd", (run) => changes.countSoon(run));
  activity.on("mayHaveWritten", (run) => changes.countSoon(run));
  runs.on("forget", (run) => logFailure(() => activity.steps.delete(run.report.id)));
  requests.on("outcome", (outcome, asked) => logFailure(() => activity.noteOutcome(asked, outcome)));

  let wasBusy = false;
  function tellIfBusy(): void {
    const { busy } = runs;
    if (busy !== wasBusy) options.onBusy?.(busy);
    wasBusy = busy;
  }
  runs.on("change", tellIfBusy);

  function cleanUp(): Promise<void> {
    // A failure in one part must not stop the others, and above all not the rotation of keys.
    for (const part of [grants, runs, orders, tasks]) logFailure(() => part.prune());
    tellIfBusy();
    return logFailure(() => links.devices.rotateKeys());
  }
  const cleaning = setInterval(cleanUp, CLEAN_UP_MS).unref();
  return {
    ...parts,
    links,
    handlers: { ...runMethods({ ...parts, reads, denials }), ...deskMethods({ ...options, ...parts, links }) },
    cleanUp,
    close(): void {
      clearInterval(cleaning);
      for (const part of [links, requests, changes, runs]) part.close();
    },
  };
}
