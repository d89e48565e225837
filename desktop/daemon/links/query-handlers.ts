import type { Activity } from "../activity/activity.ts";
import type { RunChanges } from "../changes.ts";
import type { History } from "../history.ts";
import type { Pusher } from "../push/pusher.ts";
import type { Run } from "../runs/run.ts";
import type { Runs } from "../runs/runs.ts";
import type { QueryHandlers } from "./queries.ts";

interface HandlerDependencies {
  runs: Runs;
  activity: Activity;
  history: History;
  changes: RunChanges;
  pusher: Pusher;
}

/** None of these changes anything, so a device that may only look may ask them all. */
export function queryHandlers({ runs, activity, history, changes, pusher }: HandlerDependencies): QueryHandlers {
  function runOf(id: string): Run {
    const run = runs.find(id);
    if (!run) throw new Error("The desktop no longer has that run.");
    return run;
  }

  function checkStepsAreOn(id: string): void {
    if (activity.page(runOf(id), activity.steps.version(id)).off) throw new Error("Activity is off in config.json.");
  }

  return {
    async testPush(_query, channel) {
      const arrived = await pusher.test(channel.link.id);
      return { arrived, problem: arrived ? undefined : channel.link.push.problem };
    },
    async olderSteps({ run, before }) {
      checkStepsAreOn(run);
      return { steps: activity.steps.before(run, before), version: activity.steps.version(run) };
    },
    async stepOutput({ run, number }) {
      checkStepsAreOn(run);
      const output = activity.steps.output(run, number);
      if (output === undefined) throw new Error("The desktop no longer has that output.");
      return { output };
    },
    history: async ({ search }) => ({ outcomes: history.search(search) }),
    pastRequest: async ({ number }) => ({ request: history.request(number) }),
    changes: ({ run, scope }) => changes.list(runOf(run), scope),
    fileDiff: ({ run, scope, path }) => changes.diff(runOf(run), scope, path),
  };
}
