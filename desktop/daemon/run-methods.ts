import { once } from "node:events";
import { randomId } from "../../shared/link/bytes.ts";
import { isCall } from "../../shared/request.ts";
import type { Handlers } from "../../shared/socket.ts";
import type { Activity } from "./activity/activity.ts";
import { readsAfter } from "./cards/assess.ts";
import type { Orders } from "./orders/orders.ts";
import type { DenialNotices } from "./requests/denial-notices.ts";
import type { Requests } from "./requests/requests.ts";
import { type Run, sessionOf } from "./runs/run.ts";
import type { Runs } from "./runs/runs.ts";
import type { Reads } from "./runs/store.ts";

export type RunMethod = Extract<keyof Handlers, "ask" | "settle" | `run/${string}` | `order/${string}`>;

interface RunMethodDependencies {
  runs: Runs;
  reads: Reads;
  requests: Requests;
  denials: DenialNotices;
  activity: Activity;
  orders: Orders;
}

const DESK = { name: "the desk" };

/** The methods of the socket that are about one run. */
export function runMethods(needs: RunMethodDependencies): Pick<Handlers, RunMethod> {
  const { runs, reads, requests, denials, activity, orders } = needs;
  const lookUp = (id: string): Run | undefined => runs.find(id) ?? runs.ofSession(id);
  function mustFind(id: string): Run {
    const run = lookUp(id);
    if (!run) throw new Error(`There is no run ${id}. See the runs with: sayso status`);
    return run;
  }

  return {
    ask: async ({ id, run: report, request, lineage, steps }, signal) => {
      const run = runs.receive(report);
      if (steps) await activity.receive(run, steps);
      signal.throwIfAborted();
      // A gated run's call begins a task, even if its program never says so.
      if (run.gated && isCall(request)) runs.beginTurn(run);
      return runs.whileConnected(run, requests.ask(id, { run, request, lineage }, signal));
    },
    settle: async ({ id, ending }) => {
      await requests.settle(id, ending);
      return {};
    },

    "run/report": async ({ run: report, working, atDesk, steps }) => {
      const run = runs.receive(report);
      if (atDesk) run.deskUsedAt = Date.now();
      // A turn's start clears the last words, so it comes before its own steps, but after an earlier turn's end.
      if (working && !steps?.some(({ kind }) => kind === "turnEnd")) runs.beginTurn(run);
      await activity.receive(run, steps);
      if (working) runs.beginTurn(run);
      else if (working === false) runs.endTurn(run);
      return runs.view(run);
    },
    "run/orders": ({ run: report, listener, received }, signal) => {
      const run = runs.receive(report);
      requests.runIsBack(run);
      return runs.whileConnected(run, orders.next(run, listener, received, signal));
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
      const run = mustFind(id);
      runs.setMode(run, mode);
      return runs.view(run);
    },
    "run/read": async ({ run: report, paths }) => {
      const run = runs.receive(report);
      reads.add(sessionOf(run), await readsAfter({ request: { kind: "read", tool: "Read", paths }, place: run.place }));
      return {};
    },
    "run/steps": ({ run: id, limit }) => {
      const run = lookUp(id);
      const size = { steps: limit, bytes: Infinity };
      return {
        run: run && runs.view(run),
        steps: run ? activity.steps.before(run.report.id, Number.MAX_SAFE_INTEGER, size) : [],
      };
    },

    "order/settle": ({ id, result }) => {
      orders.settle(id, result);
      return {};
    },
    "order/give": async ({ run: id, order, task }, signal) => {
      const { id: run, turn, nearestMode: mode } = runs.view(mustFind(id));
      let status = orders.add({ to: "run", id: randomId(), run, turn, mode, order }, DESK, task);
      while (status.state === "queued" || status.state === "handedOver") {
        await once(orders, "change", { signal });
        status = orders.status(DESK, status.id) ?? status;
      }
      return status;
    },
  };
}
