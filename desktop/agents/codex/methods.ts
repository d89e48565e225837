import * as v from "valibot";

const threadId = v.string();
const input = v.array(
  v.variant("type", [
    v.strictObject({ type: v.literal("text"), text: v.string() }),
    v.strictObject({ type: v.literal("image"), url: v.pipe(v.string(), v.startsWith("data:image/jpeg;base64,")) }),
  ]),
);

/** Marks the threads that Sayso starts. */
export const TASK_SOURCE = "sayso";

const modeSettings = v.strictObject({
  model: v.string(),
  reasoning_effort: v.nullable(v.string()),
  developer_instructions: v.null(),
});

/** Codex takes a switch to or from Plan mode only along with the model and its effort. */
export function collaborationMode<const Mode>(
  mode: Mode,
  model: string,
  effort: string | null = null,
): { mode: Mode; settings: v.InferInput<typeof modeSettings> } {
  return { mode, settings: { model, reasoning_effort: effort, developer_instructions: null } };
}

/**
 * All that Sayso ever asks of Codex. The same socket takes a new approval policy or sandbox, writes files and starts
 * programs for any client, so each message is checked against this list on its way out, and every object is strict.
 */
export const methods = {
  initialize: v.strictObject({
    clientInfo: v.strictObject({ name: v.string(), title: v.string(), version: v.string() }),
    capabilities: v.strictObject({ experimentalApi: v.literal(true), optOutNotificationMethods: v.array(v.string()) }),
  }),
  "thread/loaded/list": v.strictObject({}),
  "thread/read": v.strictObject({ threadId }),
  "thread/resume": v.strictObject({
    threadId,
    excludeTurns: v.literal(true),
    initialTurnsPage: v.strictObject({ limit: v.number(), itemsView: v.literal("full") }),
  }),
  "thread/unsubscribe": v.strictObject({ threadId }),
  "thread/backgroundTerminals/list": v.strictObject({ threadId }),
  "thread/backgroundTerminals/terminate": v.strictObject({ threadId, processId: v.string() }),
  /** Moving a new thread to no section changes nothing, but makes Codex save it, so that it can be resumed. */
  "thread/section/move": v.strictObject({ threadId, sectionId: v.null() }),
  "thread/compact/start": v.strictObject({ threadId }),
  "thread/settings/update": v.strictObject({
    threadId,
    collaborationMode: v.strictObject({ mode: v.literal("plan"), settings: modeSettings }),
  }),
  /** For a new task, in a folder and a mode that the desk has offered. It always has a sandbox, and asks a person. */
  "thread/start": v.strictObject({
    cwd: v.string(),
    sandbox: v.picklist(["read-only", "workspace-write"]),
    approvalPolicy: v.literal("on-request"),
    approvalsReviewer: v.literal("user"),
    threadSource: v.literal(TASK_SOURCE),
  }),
  "account/read": v.strictObject({}),
  "config/read": v.strictObject({}),
  "skills/list": v.strictObject({ cwds: v.array(v.string()) }),
  "hooks/list": v.strictObject({ cwds: v.array(v.string()) }),
  "thread/inject_items": v.strictObject({
    threadId,
    items: v.strictTuple([
      v.strictObject({
        type: v.literal("message"),
        role: v.literal("user"),
        content: v.strictTuple([v.strictObject({ type: v.literal("input_text"), text: v.string() })]),
      }),
    ]),
  }),
  "turn/steer": v.strictObject({ threadId, expectedTurnId: v.string(), clientUserMessageId: v.string(), input }),
  "turn/interrupt": v.strictObject({ threadId, turnId: v.string() }),
  "turn/start": v.strictObject({
    threadId,
    clientUserMessageId: v.optional(v.string()),
    input,
    /** Only to leave Plan mode for an approved plan, or to start a new task in it. */
    collaborationMode: v.optional(v.strictObject({ mode: v.picklist(["default", "plan"]), settings: modeSettings })),
  }),
} as const;

export type Method = keyof typeof methods;
export type Params<M extends Method> = v.InferInput<(typeof methods)[M]>;

/** All that Sayso ever answers. Nothing here outlasts a turn: no `acceptForSession`, no amendment, no `persist`. */
export const Response = v.union([
  v.strictObject({ decision: v.picklist(["accept", "decline", "cancel"]) }),
  v.strictObject({ permissions: v.record(v.string(), v.unknown()), scope: v.literal("turn") }),
  v.strictObject({ answers: v.record(v.string(), v.strictObject({ answers: v.array(v.string()) })) }),
  v.strictObject({ action: v.picklist(["accept", "decline"]), content: v.unknown(), _meta: v.null() }),
]);
export type Response = v.InferInput<typeof Response>;
