import { isLooser } from "../../../shared/mode.ts";
import type { OrderResult } from "../../../shared/order.ts";
import type { MessageOrder, OrderHandlers } from "../../client/orders.ts";
import { NOTES, STOPPED } from "../core/turn.ts";
import type { Follower } from "./follower.ts";
import { collaborationMode } from "./methods.ts";
import { describePermissions, isPlanning, isSandboxed, nearestMode, permissionsMode } from "./settings.ts";
import { clientIdOf, type Thread } from "./thread.ts";

const SETTINGS_MS = 10_000;
const GO_ON_PLANNING =
  "The user has switched to Plan mode, which interrupted your turn. Change nothing more, and plan the rest of the task.";

/** Ends every turn of a run. With no turn under way, it ends the commands that were left running instead. */
async function stop(threads: Thread[], reason: string): Promise<void> {
  const working = threads.filter(({ isWorking }) => isWorking);
  const stopping =
    working.length > 0 ? working.map((each) => each.stop(reason)) : threads.map((each) => each.endJobs());
  const failure = (await Promise.allSettled(stopping)).find((each) => each.status === "rejected");
  // An interrupt fails if the turn has just ended by itself.
  if (failure && threads.some(({ isWorking }) => isWorking)) throw failure.reason;
}

async function sendMessage(main: Follower, { id, text, photos }: MessageOrder): Promise<OrderResult | undefined> {
  const { thread, run } = main;
  const shown = thread.settings;
  await main.refresh();
  const { settings } = thread;
  // In Plan mode too, which only asks the model to change nothing.
  if (!isSandboxed(settings))
    throw new Error("Codex has no sandbox in this run, so it takes messages only at the desk.");
  if ([nearestMode, permissionsMode].some((modeOf) => isLooser(modeOf(settings), modeOf(shown)))) {
    throw new Error(
      `Codex may do more than this device showed (${describePermissions(settings)}). Send it again to go on.`,
    );
  }
  let turnId: string;
  try {
    turnId = await thread.sendMessage({ text, photos }, clientIdOf(id));
  } catch (error) {
    if (thread.connection.isOpen) throw error;
    return { state: "unconfirmed", reason: "Codex's background server stopped before it said whether it had this." };
  }
  // Codex keeps a message until the model's next step, and drops it if the turn is stopped first.
  void thread
    .until(() => thread.turn?.id === turnId && !thread.isWorking)
    .then(() => {
      const result: OrderResult =
        thread.turn?.status === "interrupted"
          ? { state: "refused", reason: "The turn was stopped before Codex read this. Send it again." }
          : { state: "unconfirmed", reason: "The turn ended before Codex was seen to read this." };
      run.orders.settle(id, result);
    });
  return undefined;
}

/**
 * A turn keeps the mode that it began in, and `turn/settings/update` has no field for it. So a turn that is under way is
 * stopped, and its task goes on in a new one.
 */
async function switchToPlan(main: Follower, threads: Thread[]): Promise<OrderResult | undefined> {
  const { thread } = main;
  await main.refresh();
  const { model, effort } = thread.settings;
  await thread.connection.call("thread/settings/update", {
    threadId: thread.info.id,
    collaborationMode: collaborationMode("plan", model, effort),
  });
  const wasWorking = thread.isWorking;
  if (threads.some(({ isWorking }) => isWorking)) await stop(threads, NOTES.switchedToPlan);
  if (!(await thread.until(() => isPlanning(thread.settings), SETTINGS_MS))) {
    return { state: "unconfirmed", reason: "Codex did not say that it had switched." };
  }
  if (wasWorking) await thread.sendMessage({ text: GO_ON_PLANNING }, thread.cardId("plan", thread.turn?.id));
  return undefined;
}

/**
 * The orders of one run. There is no fresh context: no other client can move Codex's terminal to a new session, and
 * `thread/revert` would erase the stored conversation.
 */
export function orderHandlers(followers: () => Follower[]): OrderHandlers {
  const threads = (): Thread[] => followers().map(({ thread }) => thread);
  function main(): Follower {
    const follower = followers().find(({ thread }) => !thread.child);
    if (!follower) throw new Error("Only a child agent of this session is still open.");
    return follower;
  }
  return {
    message: (order) => sendMessage(main(), order),
    stop: () => stop(threads(), STOPPED.byDevice.reason),
    plan: () => switchToPlan(main(), threads()),
    async compact() {
      const { thread } = main();
      await main().refresh();
      if (thread.isWorking) throw new Error("Codex has begun another turn.");
      await thread.connection.call("thread/compact/start", { threadId: thread.info.id });
    },
  };
}
