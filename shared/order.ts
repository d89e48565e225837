import * as v from "valibot";
import { limits } from "./limits.ts";
import { Mode } from "./mode.ts";

const Id = v.pipe(v.string(), v.nonEmpty(), v.maxLength(300));

/** The user's own words, as plain text. Each photo is a JPEG in base64url. */
const Message = v.strictObject({
  type: v.literal("message"),
  text: v.string(),
  photos: v.optional(v.pipe(v.array(v.string()), v.maxLength(limits.messagePhotos))),
});
export type Message = v.InferOutput<typeof Message>;

/** What a device can tell a run. */
export const Order = v.variant("type", [
  Message,
  /** Ends the turn that is under way. */
  v.strictObject({ type: v.literal("stop") }),
  /** Switches to plan mode. It is the only change of mode, since it only tightens. */
  v.strictObject({ type: v.literal("plan") }),
  v.strictObject({ type: v.literal("compact") }),
  v.strictObject({ type: v.literal("freshContext") }),
  /** Tells a program that waits for a reply to its turn that none will come. */
  v.strictObject({ type: v.literal("dismiss") }),
]);
export type Order = v.InferOutput<typeof Order>;

export const OrderType = v.picklist(Order.options.map(({ entries }) => entries.type.literal));
export type OrderType = Order["type"];

/** An order as a device sends it. Neither form has a field for a path, a program, a flag or a mode to enter. */
export const SentOrder = v.variant("to", [
  /** `turn` and `mode` are the run's as the device showed them. */
  v.strictObject({ to: v.literal("run"), id: Id, run: Id, turn: v.number(), mode: Mode, order: Order }),
  /** A new task, in one of the folders that the desk offers. */
  v.strictObject({ to: v.literal("folder"), id: Id, folder: Id, worktree: v.boolean(), order: Message }),
]);
export type SentOrder = v.InferOutput<typeof SentOrder>;

/** These two only tighten, so they need no passkey. */
export function needsPasskey({ type }: Order): boolean {
  return type !== "stop" && type !== "plan";
}

/** Says why a message cannot be sent, if it cannot. The app asks before sending, and the desktop asks again. */
export function messageProblem({ text, photos = [] }: Message): string | undefined {
  if (!text.trim() && photos.length === 0) return "The message is empty.";
  if (new TextEncoder().encode(text).length > limits.answerTextBytes)
    return "The message is over the limit of 256 KiB.";
  return undefined;
}

/** An order as an adapter gets it. Each photo is a JPEG file outside the project. */
export type RunOrder = Exclude<Order, Message> | { type: "message"; text: string; photos: string[] };

/** How an order ended, as its adapter saw it. */
export const OrderResult = v.variant("state", [
  /** The agent was seen to have it. */
  v.object({ state: v.literal("delivered") }),
  v.object({ state: v.literal("refused"), reason: v.string() }),
  /** It may or may not have reached the agent, and that will never be known. */
  v.object({ state: v.literal("unconfirmed"), reason: v.string() }),
]);
export type OrderResult = v.InferOutput<typeof OrderResult>;

export const OrderStatus = v.object({
  id: v.string(),
  /** `queued` can still be taken back. `handedOver` is with the agent's adapter, and cannot. */
  state: v.picklist(["queued", "handedOver", "delivered", "refused", "unconfirmed", "takenBack"]),
  reason: v.optional(v.string()),
  /** For a new task that has started: the session of its run. */
  session: v.optional(v.string()),
  at: v.number(),
});
export type OrderStatus = v.InferOutput<typeof OrderStatus>;

/** A folder in which the desk lets devices start a task. */
export const FolderOffer = v.object({
  /** It changes whenever the folder, the agent or the mode does. */
  id: v.string(),
  project: v.string(),
  /** The folder, with ~ for the home. */
  path: v.string(),
  agent: v.string(),
  mode: Mode,
  /** Whether it is a repository, so that a task can have a worktree of its own. */
  isRepository: v.boolean(),
});
export type FolderOffer = v.InferOutput<typeof FolderOffer>;

/** The modes that a new task can start in. */
export const TaskMode = v.picklist(["plan", "default", "acceptEdits"]);

/** What an agent is given to start a task. `title`, `text` and the photos come from a device, and are never flags. */
export interface NewTask {
  /** Goes in the `order` of the first prompt's step, which then names the device. */
  order?: string;
  cwd: string;
  /** The folder that the desk offered. It differs from `cwd` when the task has a worktree of its own. */
  offeredFolder: string;
  /** The main worktree of the folder's repository, or the folder itself if it is in none. */
  project: string;
  mode: v.InferOutput<typeof TaskMode>;
  title: string;
  text: string;
  /** JPEG files. */
  photos: string[];
}

export interface StartedTask {
  /** The `session` that the new run reports. */
  session: string;
  /** The shell command that picks the run up at the desk. */
  pickUp: string;
}
