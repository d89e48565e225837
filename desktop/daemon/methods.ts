import { isCall } from "../../shared/request.ts";
import type { Method, Params, Results, Status } from "../../shared/socket.ts";
import { oneLine } from "../../shared/text.ts";
import { disk } from "../workspace/index.ts";
import type { Parts } from "./parts.ts";

const KEPT_UNREADABLE = 20;

/** `signal` aborts when the caller's connection closes. */
export type Handlers = { [M in Method]: (params: Params<M>, signal: AbortSignal) => Results[M] | Promise<Results[M]> };

/** What each method of the socket does. */
export function handlersFor(parts: Parts, version: string): Handlers {
  const { board, devices, grants, history, invitations, ledger, pusher, requests, runs, stalls, views } = parts;
  let unreadable: Status["unreadable"] = [];
  const deviceViews = (): Results["devices"] => devices.channels().map((channel) => devices.view(channel));

  return {
    ask: ({ id, run: report, request, lineage }, signal) => {
      const run = runs.hear(report);
      if (isCall(request)) runs.setWorking(run, true);
      return runs.hold(run, requests.ask(id, { run, request, lineage }, signal));
    },
    settle: ({ id, ending }) => {
      requests.settle(id, ending);
      return {};
    },

    "run/report": ({ run: report, working, atDesk }) => {
      const run = runs.hear(report);
      if (atDesk) parts.deskUsedAt = Date.now();
      if (working && !run.working) stalls.clear(run);
      if (working !== undefined) runs.setWorking(run, working);
      return runs.view(run);
    },
    "run/orders": async ({ run: report }, signal) => {
      const run = runs.hear(report);
      requests.lapses.runIsBack(run);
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
    "run/denied": ({ run, call, by, reason }) => {
      ledger.unasked({ run: runs.hear(run), request: call }, { action: "denied", by, reason });
      return {};
    },
    "run/mode": ({ id, mode }) => {
      const run = runs.find(id);
      if (!run) throw new Error(`There is no run ${id}. See the runs with: sayso status`);
      runs.setMode(run, mode);
      return runs.view(run);
    },
    "run/read": ({ run: report, paths }) => {
      const { cwd } = runs.hear(report).place;
      for (const path of paths) runs.reads.note(report.id, disk.realPath(path, cwd));
      return {};
    },
    unreadable: (params) => {
      const report = { agent: oneLine(params.agent), problem: oneLine(params.problem, 500), at: Date.now() };
      const others = unreadable.filter(({ agent, problem }) => agent !== report.agent || problem !== report.problem);
      unreadable = [...others, report].slice(-KEPT_UNREADABLE);
      return {};
    },

    status: () => ({
      version,
      pid: process.pid,
      name: views.name,
      appUrl: parts.appUrl,
      relay: {
        url: parts.relay.publicUrl,
        embedded: parts.relay.embedded,
        problem: devices.channels().find(({ problem }) => problem)?.problem,
      },
      waiting: [...board.cards.values()].map(({ card: { id, line, run, raisedAt } }) => ({ id, line, run, raisedAt })),
      runs: runs.views(),
      devices: deviceViews(),
      problems: views.problems,
      unreadable,
    }),
    log: ({ limit, run }) => history.list(limit, run),
    inbox: () => requests.inbox(),
    "inbox/answer": ({ card, answer }) => requests.answerAtDesk(card, answer),
    grants: () => grants.views(),
    "grants/remove": ({ id }) => {
      const removed = grants.remove(id.trim().toLowerCase());
      if (!removed) throw new Error(`There is no grant ${id}. See the grants with: sayso grants`);
      return removed;
    },
    devices: deviceViews,
    "devices/remove": (params) => {
      const channel = devices.named(params.name);
      const view = devices.view(channel);
      devices.remove(channel);
      if (params.grants) for (const id of grants.madeBy(channel.link.id)) grants.remove(id);
      return view;
    },
    "devices/test": async ({ name }) => {
      const channel = devices.named(name);
      const arrived = await pusher.test(channel.link.id);
      return { ...devices.view(channel), arrived };
    },

    "pair/start": (terms) => invitations.start(terms),
    "pair/wait": async ({ id }, signal) => ({ name: (await invitations.get(id).revealed(signal)).identity.name }),
    "pair/confirm": ({ id, digits }, signal) => invitations.get(id).confirm(digits, signal),
    "pair/cancel": ({ id }) => {
      invitations.get(id).close("cancelled");
      return {};
    },
  };
}
