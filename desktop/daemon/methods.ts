import type { Handlers, Results, Status } from "../../shared/socket.ts";
import { oneLine } from "../../shared/text.ts";
import type { Activity } from "./activity/activity.ts";
import type { ConfigFile } from "./config.ts";
import type { Feed } from "./feed.ts";
import type { Grants } from "./grants.ts";
import type { History } from "./history.ts";
import type { Links } from "./links/links.ts";
import type { Problems } from "./problems.ts";
import type { Requests } from "./requests/requests.ts";
import type { RunMethod } from "./run-methods.ts";
import type { Runs } from "./runs/runs.ts";

const KEPT_UNREADABLE = 20;

interface DeskMethodDependencies {
  version: string;
  relay: { publicUrl: string; embedded: boolean };
  appUrl: string;
  config: ConfigFile;
  problems: Problems;
  feed: Feed;
  history: History;
  grants: Grants;
  runs: Runs;
  requests: Requests;
  activity: Activity;
  links: Links;
}

/** The methods of the socket that the CLI calls. */
export function deskMethods(needs: DeskMethodDependencies): Omit<Handlers, RunMethod> {
  const { version, relay, appUrl, config, problems, feed, history, grants, runs, requests, activity } = needs;
  const { devices, invitations, pusher, views } = needs.links;
  let unreadable: Status["unreadable"] = [];
  const deviceViews = (): Results["devices"] => devices.channels().map((channel) => devices.view(channel));

  return {
    unreadable: (params) => {
      const report = { agent: oneLine(params.agent), problem: oneLine(params.problem, 500), at: Date.now() };
      const others = unreadable.filter(({ agent, problem }) => agent !== report.agent || problem !== report.problem);
      unreadable = [...others, report].slice(-KEPT_UNREADABLE);
      return {};
    },

    ping: () => ({}),
    status: () => ({
      version,
      pid: process.pid,
      name: views.name,
      appUrl,
      relay: {
        url: relay.publicUrl,
        embedded: relay.embedded,
        problem: devices.channels().find(({ problem }) => problem)?.problem,
      },
      claimBy: views.claimBy,
      waiting: [...feed.cards.values()].map(({ card: { id, line, run, raisedAt } }) => ({ id, line, run, raisedAt })),
      runs: runs.views("live"),
      devices: deviceViews(),
      problems: [...new Set([...problems.list(), config.read().broken])].filter((problem) => problem !== undefined),
      unreadable,
    }),
    log: ({ limit, run }) => history.list(limit, run),
    "log/clear": () => {
      runs.clearTexts();
      activity.steps.clear();
      const erased = history.clear();
      feed.clearOutcomes();
      return { erased };
    },
    inbox: () => requests.inbox(),
    "inbox/answer": ({ card, answer }) => requests.answerAtDesk(card, answer),
    grants: () => grants.views(),
    "grants/remove": ({ id }) => {
      const removed = grants.remove(id.trim().toLowerCase());
      if (!removed) throw new Error(`There is no grant ${id}. See the grants with: sayso grants`);
      return removed;
    },
    devices: deviceViews,
    "devices/find": ({ name }) => devices.view(devices.named(name)),
    "devices/remove": (params) => devices.remove(params.name, params.grants),
    "devices/keep": ({ name }) => devices.keep(name),
    "devices/test": async ({ name }) => {
      const channel = devices.named(name);
      const arrived = await pusher.test(channel.link.id);
      return { ...devices.view(channel), arrived };
    },

    "pair/start": (terms) => invitations.start(terms),
    "pair/wait": async ({ id }, signal) => ({ name: (await invitations.get(id).revealed(signal)).identity.name }),
    "pair/watch": async ({ id }, signal) => {
      await invitations.get(id).watch(signal);
      return {};
    },
    "pair/confirm": ({ id, digits }, signal) => invitations.get(id).confirm(digits, signal),
    "pair/cancel": ({ id }) => {
      invitations.get(id).close("cancelled");
      return {};
    },
  };
}
