import * as v from "valibot";
import { type DesktopMessage, type DeviceMessage, nameOf } from "../../../shared/link/messages.ts";
import { Query, type ReplyTo } from "../../../shared/query.ts";
import { messageOf } from "../../../shared/text.ts";
import type { Activity } from "../activity/activity.ts";
import type { RunChanges } from "../changes.ts";
import type { Feed } from "../feed.ts";
import type { History } from "../history.ts";
import type { Pusher } from "../push/pusher.ts";
import type { Run } from "../runs/run.ts";
import type { Runs } from "../runs/runs.ts";
import type { Channel } from "./channel.ts";

/** What each query does. What a handler throws is shown on the device. */
type QueryHandlers = {
  [Asked in Query as Asked["type"]]: (query: Asked, channel: Channel) => Promise<ReplyTo<Asked>>;
};

/** A device repeats a query until its reply arrives, so the latest replies are kept to be sent again. */
const KEPT_REPLIES = 8;
const KEPT_IDS = 10_000;

interface QueryDependencies {
  feed: Feed;
  runs: Runs;
  activity: Activity;
  history: History;
  changes: RunChanges;
  pusher: Pusher;
}

/** None of these changes anything, so a device that may only look may ask them all. */
function queryHandlers({ runs, activity, history, changes, pusher }: QueryDependencies): QueryHandlers {
  function runOf(id: string): Run {
    const run = runs.find(id);
    if (!run) throw new Error("The desktop no longer has that run.");
    return run;
  }

  function checkStepsAreOn(id: string): void {
    if (!activity.isOn(runOf(id))) throw new Error("Activity is off in config.json.");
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
    history: async ({ search }) => ({ outcomes: await history.search(search) }),
    pastRequest: async ({ number }) => ({ request: history.request(number) }),
    changes: ({ run, scope }) => changes.list(runOf(run), scope),
    fileDiff: ({ run, scope, path }) => changes.diff(runOf(run), scope, path),
  };
}

/** Runs each query from a device once, however often it arrives. */
export class Queries {
  readonly #feed: Feed;
  readonly #handlers: QueryHandlers;
  /** The `change` of each query that has been run, by id, the oldest first. */
  readonly #seen = new Map<string, number>();
  #replies: Extract<DesktopMessage, { type: "reply" }>[] = [];
  /** A query from before this change may have been run already, though its id is not known. */
  #oldestChange: number;

  constructor(needs: QueryDependencies) {
    this.#feed = needs.feed;
    this.#handlers = queryHandlers(needs);
    this.#oldestChange = needs.feed.change;
  }

  async receive(channel: Channel, { id, change, query }: Extract<DeviceMessage, { type: "query" }>): Promise<void> {
    const sent = this.#replies.find((reply) => reply.query === id);
    if (sent) return channel.reply(sent);
    if (this.#seen.has(id)) return;
    if (change < this.#oldestChange) return channel.reply({ type: "catchUp", standing: channel.syncState });
    this.#remember(id, Math.min(change, this.#feed.change));
    try {
      if (!v.is(Query, query)) throw new Error(`The desktop does not know “${nameOf(query)}”. Update Sayso there.`);
      const handler = this.#handlers[query.type] as (query: Query, channel: Channel) => Promise<unknown>;
      this.#send(channel, { type: "reply", query: id, reply: await handler(query, channel) });
    } catch (error) {
      this.#send(channel, { type: "reply", query: id, problem: messageOf(error) });
    }
  }

  #send(channel: Channel, reply: Extract<DesktopMessage, { type: "reply" }>): void {
    channel.reply(reply);
    this.#replies = [reply, ...this.#replies].slice(0, KEPT_REPLIES);
  }

  #remember(id: string, change: number): void {
    this.#seen.set(id, change);
    const [oldest] = this.#seen;
    if (!oldest || this.#seen.size <= KEPT_IDS) return;
    this.#seen.delete(oldest[0]);
    this.#oldestChange = Math.max(this.#oldestChange, oldest[1] + 1);
  }
}
