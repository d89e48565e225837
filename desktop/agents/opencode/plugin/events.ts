import * as v from "valibot";
import { Arguments } from "../../../../shared/arguments.ts";
import { PermissionRule } from "../permissions.ts";

// The parts of opencode's events that Sayso reads.
const Text = v.optional(v.string());

export const SessionInfo = v.object({
  id: v.string(),
  title: v.string(),
  parentID: Text,
  agent: Text,
  permission: v.optional(v.array(PermissionRule)),
});
export type SessionInfo = v.InferOutput<typeof SessionInfo>;

export const UserMessage = v.object({
  role: v.literal("user"),
  sessionID: v.string(),
  agent: v.string(),
  model: v.object({ providerID: v.string(), modelID: v.string(), variant: Text }),
  system: Text,
  time: v.object({ created: v.number() }),
});
export type UserMessage = v.InferOutput<typeof UserMessage>;

export const ModelMessage = v.object({
  role: v.literal("assistant"),
  id: v.string(),
  sessionID: v.string(),
  time: v.object({ completed: v.optional(v.number()) }),
});
export type ModelMessage = v.InferOutput<typeof ModelMessage>;

export const TextPart = v.object({ type: v.literal("text"), text: v.string(), synthetic: v.optional(v.boolean()) });
/** Only the model's text has an end time. */
export const ModelText = v.object({ ...TextPart.entries, time: v.object({ end: v.number() }) });
export const EndedCall = v.object({
  type: v.literal("tool"),
  callID: v.string(),
  state: v.object({ status: v.picklist(["completed", "error"]) }),
});

/** Enough of a request, of any kind, to say that it waits and to know when it no longer does. */
export const Asked = v.object({ id: v.string(), sessionID: v.string() });
export type Asked = v.InferOutput<typeof Asked>;
const Source = v.nullish(v.object({ callID: v.string() }));

export const Permission = v.object({
  ...Asked.entries,
  permission: v.string(),
  patterns: v.array(v.string()),
  metadata: Arguments,
  tool: Source,
});
export type Permission = v.InferOutput<typeof Permission>;

export const Questions = v.object({
  ...Asked.entries,
  questions: v.pipe(
    v.array(
      v.object({
        question: v.string(),
        header: Text,
        options: v.array(v.object({ label: v.string(), description: Text })),
        multiple: v.optional(v.boolean()),
        custom: v.optional(v.boolean()),
      }),
    ),
    v.nonEmpty(),
  ),
  tool: Source,
});
export type Questions = v.InferOutput<typeof Questions>;

export const Answered = v.object({
  sessionID: v.string(),
  requestID: v.string(),
  reply: Text,
  answers: v.optional(v.array(v.array(v.string()))),
});
export type Answered = v.InferOutput<typeof Answered>;

export const Status = v.object({ type: v.string(), message: Text, next: v.optional(v.number()) });
export type Status = v.InferOutput<typeof Status>;

const Failure = v.object({ name: v.string(), data: v.optional(v.object({ message: Text })) });
export type Failure = v.InferOutput<typeof Failure>;

const event = <const Type extends string, const Entries extends v.ObjectEntries>(type: Type, entries: Entries) =>
  v.object({ type: v.literal(type), properties: v.object(entries) });

export const Event = v.variant("type", [
  event("session.created", { info: SessionInfo }),
  event("session.updated", { info: SessionInfo }),
  event("session.deleted", { info: v.object({ id: v.string() }) }),
  event("session.next.moved", { sessionID: v.string() }),
  event("session.status", { sessionID: v.string(), status: Status }),
  event("session.error", { sessionID: Text, error: v.optional(Failure) }),
  event("message.updated", { info: v.unknown() }),
  event("message.part.updated", { part: v.looseObject({ sessionID: v.string() }) }),
  event("permission.asked", Permission.entries),
  event("question.asked", Questions.entries),
]);
export type Event = v.InferOutput<typeof Event>;

export const Envelope = v.object({ type: v.string(), properties: v.unknown() });

/** A tool call, as the model made it. A permission event alone does not hold its arguments. */
export interface ToolCall {
  tool: string;
  args: unknown;
}
