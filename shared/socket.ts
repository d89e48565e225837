import * as v from "valibot";
import { Answer } from "./answer.ts";
import type { Card } from "./card.ts";
import type { DeviceView } from "./device.ts";
import { limits } from "./limits.ts";
import { AccessLevel, Mode } from "./mode.ts";
import { Order, OrderResult, type OrderStatus, type RunOrder } from "./order.ts";
import { Outcome } from "./outcome.ts";
import { Call, type Decision, Request } from "./request.ts";
import { type GrantView, RunReport, type RunView } from "./run.ts";
import { type Step, StepReport } from "./step.ts";

/** Where the daemon listens and keeps its state. All paths are absolute. */
export interface Home {
  folder: string;
  socket: string;
  config: string;
  state: string;
}

/**
 * The daemon's socket speaks HTTP: `POST /v1/<method>` with a JSON body. The reply is 200 with the result as JSON, or
 * another status with `{"error": "<a sentence for the user>"}`.
 */
export const socketPrefix = "/v1/";

const Id = v.pipe(v.string(), v.nonEmpty(), v.maxLength(300));
const Nothing = v.object({});
const Steps = v.optional(v.pipe(v.array(StepReport), v.maxLength(limits.reportedSteps)));
const Text = v.optional(v.string());

/** How a request ended, as its waiter saw it. */
export const Ending = v.variant("type", [
  /** The agent was seen to take Sayso's decision and go on. */
  v.object({ type: v.literal("resumed") }),
  /** The agent's own prompt was answered first. Give `action` only when it is known. */
  v.object({ type: v.literal("desk"), action: v.optional(Outcome.entries.action) }),
  /** The agent went on, and does not say on whose answer. */
  v.object({ type: v.literal("unknown"), action: v.optional(Outcome.entries.action) }),
  /** The run stopped waiting and took no answer. */
  v.object({ type: v.literal("withdrawn"), reason: v.string() }),
]);
export type Ending = v.InferOutput<typeof Ending>;

/** One of a gated run's children. `writeScope` lists the folders that it may write in. */
export const Child = v.object({
  id: Id,
  name: v.string(),
  explore: v.optional(v.boolean()),
  mode: v.optional(Mode),
  writeScope: v.optional(v.array(v.string())),
});
export type Child = v.InferOutput<typeof Child>;

export const methods = {
  /**
   * Waits for a decision. The waiter picks a random `id`, and asks again under it, with the same request, whenever the
   * connection breaks. A card whose waiter stays away for a few seconds is withdrawn. In a gated run, `lineage` names
   * the child that asks, after its ancestors. `steps` are those that the daemon may not have yet, since the card shows
   * what came just before it.
   */
  ask: v.object({ id: Id, run: RunReport, request: Request, lineage: v.optional(v.array(Child)), steps: Steps }),
  /** Every `ask` that was not `unasked` ends with this, whether or not a decision came. Repeats are harmless. */
  settle: v.object({ id: Id, ending: Ending }),

  /**
   * Send it when a turn starts (`working`) or ends, and when the mode changes. `atDesk` says that a person has just
   * used the terminal, which holds pushes back for a moment. `steps` are taken first, and may be sent again.
   */
  "run/report": v.object({
    run: RunReport,
    working: v.optional(v.boolean()),
    atDesk: v.optional(v.boolean()),
    steps: Steps,
  }),
  /**
   * Waits for the run's next order. The run counts as alive while it waits, and as ended soon after it stays away.
   * `listener` is a random id that changes if the adapter forgets which orders it has had.
   * `received` is the last order that it got. An order may come twice, but only to the same listener.
   */
  "run/orders": v.object({ run: RunReport, listener: Id, received: Text }),
  /** Every order ends with this. Repeats are harmless. */
  "order/settle": v.object({ id: v.string(), result: OrderResult }),
  /** Gives a run an order from the desk, and waits until it has ended. */
  "order/give": v.object({
    run: Id,
    order: Order,
    /** For a new task's first message: the `order` of that task, whose device the step then names. */
    task: v.optional(v.string()),
  }),
  /** A run's last steps. `run` is its id or its session. */
  "run/steps": v.object({ run: Id, limit: v.number() }),
  "run/end": v.object({ id: Id }),
  /** A call that was denied with no prompt, by a rule or by the agent's mode, without the daemon being asked. */
  "run/denied": v.object({
    run: RunReport,
    call: Call,
    by: v.picklist(["rule", "mode"]),
    reason: v.string(),
    /** Set when some other call has run since the last one that was denied like this. */
    firstInARow: v.optional(v.boolean()),
  }),
  /** Changes a gated run's mode. Whoever calls it has taken any confirmation that the mode needs. */
  "run/mode": v.object({ id: Id, mode: Mode }),
  /** Files that a gated run has seen without a gated read. It may then overwrite them. */
  "run/read": v.object({ run: RunReport, paths: v.array(v.string()) }),
  /** An agent's message that its adapter could not read, for `sayso doctor`. It names fields, never their values. */
  unreadable: v.object({ agent: v.string(), problem: v.string() }),

  /** Shows that the daemon responds. Clients send it while another call waits. */
  ping: Nothing,
  status: Nothing,
  log: v.object({ limit: v.pipe(v.number(), v.integer(), v.minValue(1)), run: Text }),
  "log/clear": Nothing,
  /** The waiting cards, with the choices that only the desk is offered. */
  inbox: Nothing,
  "inbox/answer": v.object({ card: Id, answer: Answer }),
  grants: Nothing,
  "grants/remove": v.object({ id: Id }),
  devices: Nothing,
  "devices/find": v.object({ name: v.string() }),
  /** Confirms a device after the state was restored. */
  "devices/keep": v.object({ name: v.string() }),
  "devices/remove": v.object({ name: v.string(), grants: v.boolean() }),
  /** Sends a test push, and waits a while for the device to confirm it. */
  "devices/test": v.object({ name: v.string() }),

  "pair/start": v.object({ may: AccessLevel, passkey: v.boolean() }),
  /** Waits until a device shows its six digits. */
  "pair/wait": v.object({ id: Id }),
  /** Takes the six digits, and waits until both ends have heard each other. */
  "pair/confirm": v.object({ id: Id, digits: v.string() }),
  /** Waits until a device is paired, and fails if the invitation ends otherwise. Hanging up cancels the invitation. */
  "pair/watch": v.object({ id: Id }),
  "pair/cancel": v.object({ id: Id }),
} as const;

export type Method = keyof typeof methods;
export type Params<M extends Method> = v.InferOutput<(typeof methods)[M]>;

export interface Status {
  version: string;
  pid: number;
  name: string;
  appUrl: string;
  relay: { url: string; embedded: boolean; problem?: string };
  /** When the temporary address that Sayso is at must be claimed. */
  claimBy?: number;
  waiting: Pick<Card, "id" | "line" | "run" | "raisedAt">[];
  /** Those that have not ended. */
  runs: RunView[];
  devices: DeviceView[];
  /** What stops the daemon from working as it should: a broken config.json, a full disk. */
  problems: string[];
  unreadable: { agent: string; problem: string; at: number }[];
}

/** `unasked` is set when no card was raised, so there is nothing to settle. `mode` is the run's, after the decision. */
export interface Released {
  decision: Decision;
  unasked: boolean;
  mode: Mode;
}

type Done = Record<string, never>;

export interface Results {
  ask: Released;
  settle: Done;
  "run/report": RunView;
  "run/orders": { id: string; order: RunOrder };
  "order/settle": Done;
  "order/give": OrderStatus;
  "run/steps": { run?: RunView; steps: Step[] };
  "run/end": Done;
  "run/denied": Done;
  "run/mode": RunView;
  "run/read": Done;
  unreadable: Done;
  ping: Done;
  status: Status;
  /** The newest last. */
  log: Outcome[];
  "log/clear": { erased: number };
  inbox: Card[];
  "inbox/answer": Outcome;
  grants: GrantView[];
  "grants/remove": GrantView;
  devices: DeviceView[];
  "devices/find": DeviceView;
  "devices/keep": DeviceView;
  "devices/remove": DeviceView;
  "devices/test": DeviceView & { arrived: boolean };
  /** `reachable` says whether a phone could open the URL. */
  "pair/start": { id: string; url: string; code: string; reachable: boolean; expiresAt: number };
  "pair/wait": { name: string };
  "pair/confirm": DeviceView;
  "pair/watch": Done;
  "pair/cancel": Done;
}

/** What the daemon does for each method. `signal` aborts when the caller's connection closes. */
export type Handlers = { [M in Method]: (params: Params<M>, signal: AbortSignal) => Results[M] | Promise<Results[M]> };
