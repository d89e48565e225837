import * as v from "valibot";

const threadId = v.string();
const input = v.strictTuple([v.strictObject({ type: v.literal("text"), text: v.string() })]);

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
  "thread/resume": v.strictObject({
    threadId,
    excludeTurns: v.literal(true),
    initialTurnsPage: v.strictObject({ limit: v.number(), itemsView: v.literal("full") }),
  }),
  "thread/unsubscribe": v.strictObject({ threadId }),
  "thread/backgroundTerminals/list": v.strictObject({ threadId }),
  "thread/backgroundTerminals/terminate": v.strictObject({ threadId, processId: v.string() }),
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
    clientUserMessageId: v.string(),
    input,
    /** Only to leave Plan mode, for an approved plan. */
    collaborationMode: v.optional(
      v.strictObject({
        mode: v.literal("default"),
        settings: v.strictObject({
          model: v.string(),
          reasoning_effort: v.nullable(v.string()),
          developer_instructions: v.null(),
        }),
      }),
    ),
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
