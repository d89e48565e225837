import * as v from "valibot";
import type { RunReport } from "../../../shared/run.ts";
import { mustRead, percentOf, todoList, usageOf } from "../core/payload.ts";
import type { Message } from "./connection.ts";
import { Text } from "./messages.ts";

const Named = v.object({ threadName: Text });
const Plan = v.object({ plan: v.array(v.object({ step: v.string(), status: v.string() })) });
const Tokens = v.object({
  tokenUsage: v.object({ last: v.object({ totalTokens: v.number() }), modelContextWindow: v.nullish(v.number()) }),
});
const Window = v.nullish(v.object({ usedPercent: v.number(), windowDurationMins: v.nullish(v.number()) }));
const Limits = v.object({ rateLimits: v.object({ primary: Window, secondary: Window }) });

function windowName(minutes: number | null | undefined): string {
  if (!minutes) return "usage";
  return minutes < 24 * 60 ? `${Math.round(minutes / 60)}-hour` : `${Math.round(minutes / (24 * 60))}-day`;
}

/** What a notification says of a run's title, to-do list, context or usage limit, if anything. */
export function progressIn({ method, params }: Message): Partial<RunReport> | undefined {
  switch (method) {
    case "thread/name/updated":
      return { title: mustRead(Named, method, params).threadName ?? undefined };
    case "turn/plan/updated": {
      const { plan } = mustRead(Plan, method, params);
      return { todo: todoList(plan.map(({ step, status }) => ({ content: step, status }))) };
    }
    case "thread/tokenUsage/updated": {
      const { last, modelContextWindow: size } = mustRead(Tokens, method, params).tokenUsage;
      return size ? { context: percentOf(last.totalTokens, size) } : undefined;
    }
    case "account/rateLimits/updated": {
      const windows = Object.values(mustRead(Limits, method, params).rateLimits).filter((window) => window != null);
      const usage = usageOf(
        windows.map((each) => ({ name: windowName(each.windowDurationMins), percent: each.usedPercent })),
      );
      return usage ? { usage } : undefined;
    }
    default:
      return undefined;
  }
}
