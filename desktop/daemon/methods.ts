import { isCall } from "../../shared/request.ts";
import type { Method, Params, Results, Status } from "../../shared/socket.ts";
import { oneLine } from "../../shared/text.ts";
import { readsAfter } from "./cards/assess.ts";
import type { ConfigFile } from "./config.ts";
import type { Feed } from "./feed.ts";
import type { Grants } from "./grants.ts";
import type { History } from "./history.ts";
import type { Links } from "./links/links.ts";
import type { Problems } from "./problems.ts";
import type { DenialNotices } from "./requests/denial-notices.ts";
import type { Requests } from "./requests/requests.ts";
import { sessionOf } from "./runs/run.ts";
import type { Runs } from "./runs/runs.ts";

const KEPT_UNREADABLE = 20;

/** `signal` aborts when the caller's connection closes. */
export type Handlers = { [M in Method]: (params: Params<M>, signal: AbortSignal) => Results[M] | Promise<Results[M]> };

interface HandlerDependencies {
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
  denials: DenialNotices;
  links: Links;
}

/** What each method of the socket does. */
export function handlersFor(needs: HandlerDependencies): Handlers {
  const { version, relay, appUrl, config, problems, feed, history, grants, runs, requests, denials } = needs;
  const { devices, invitations, pusher, views } = needs.links;
  let unreadable: Status["unreadable"] = [];
  const deviceViews = (): Results["devices"] => devices.channels().map((channel) => devices.view(channel));

  return {
    ask: ({ id, run: report, request, lineage }, signal) => {
      const run = runs.receive(report);
      if (isCall(request)) runs.setWorking(run, true);
      return runs.hold(run, requests.ask(id, { run, request, lineage }, signal));
    },
    settle: async ({ id, ending }) => {
      await requests.settle(id, ending);
      return {};
    },

    "run/report": ({ run: report, working, atDesk }) => {
      const run = runs.receive(report);
      if (atDesk) run.deskUsedAt = Date.now();
      if (working !== undefined) runs.setWorking(run, working);
      return runs.view(run);
    },
    "run/orders": async ({ run: report }, signal) => {
      const run = runs.receive(report);
      requests.runIsBack(run);
      await runs.hold(run, runs.watch(run, signal));
      return { order: { type: "stop" } };
    },
    "run/end": ({ id }) => {
      const run = runs.find(id);
      if (run) {
        requests.endRun(run);
        runs.end(run);
      }
      return {};
    },
    "run/denied": ({ run: report, call, by, reason, firstInARow }) => {
      const run = runs.receive(report);
      if (firstInARow) denials.restartCount(run);
      requests.recordDenial({ run, request: call }, by, reason);
      return {};
    },
    "run/mode": ({ id, mode }) => {
      const run = runs.find(id) ?? runs.ofSession(id);
      if (!run) throw new Error(`There is no run ${id}. See the runs with: sayso status`);
      runs.setMode(run, mode);
      return runs.view(run);
    },
    "run/read": async ({ run: report, paths }) => {
      const run = runs.receive(report);
      runs.reads.add(
        sessionOf(run),
        await readsAfter({ request: { kind: "read", tool: "Read", paths }, place: run.place }),
      );
      return {};
    },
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
      waiting: [...feed.cards.values()].map(({ card: { id, line, run, raisedAt } }) => ({ id, line, run, raisedAt })),
      runs: runs.views(),
      devices: deviceViews(),
      problems: [...new Set([...problems.list(), config.read().broken])].filter((problem) => problem !== undefined),
      unreadable,
    }),
    log: ({ limit, run }) => history.list(limit, run),
    "log/clear": () => {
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
