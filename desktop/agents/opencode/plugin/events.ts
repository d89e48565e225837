import * as v from "valibot";
import { Arguments } from "../../../../shared/tool.ts";
import { read } from "../../core/payload.ts";
import { PermissionRule } from "../permissions.ts";

// The parts of opencode's events that Sayso reads.
const Text = v.optional(v.string());

export const SessionInfo = v.object({
  id: v.string(),
  title: v.string(),
  parentID: Text,
  agent: Text,
  time: v.optional(v.object({ created: v.number() })),
  permission: v.optional(v.array(PermissionRule)),
});
export type SessionInfo = v.InferOutput<typeof SessionInfo>;

export const UserMessage = v.object({
  role: v.literal("user"),
  id: v.string(),
  sessionID: v.string(),
  agent: v.string(),
  model: v.object({ providerID: v.string(), modelID: v.string(), variant: Text }),
  system: Text,
  time: v.object({ created: v.number() }),
});
export type UserMessage = v.InferOutput<typeof UserMessage>;

const Tokens = v.object({
  input: v.number(),
  output: v.number(),
  reasoning: v.number(),
  cache: v.object({ read: v.number(), write: v.number() }),
});

/** One response of the model. `parentID` is the user's newest message, and `summary` is set for a compaction. */
export const ModelMessage = v.object({
  role: v.literal("assistant"),
  id: v.string(),
  sessionID: v.string(),
  parentID: Text,
  agent: Text,
  providerID: Text,
  modelID: Text,
  summary: v.optional(v.boolean()),
  tokens: v.optional(Tokens),
  time: v.object({ completed: v.optional(v.number()) }),
});
export type ModelMessage = v.InferOutput<typeof ModelMessage>;

export const ModelLimit = v.object({
  providerID: v.string(),
  id: v.string(),
  limit: v.object({ context: v.number() }),
});

/** Marks the text of a message that Sayso sent. A note is for the model alone, and starts no turn. */
const SaysoMark = v.object({ order: Text, from: v.optional(v.literal("program")), isNote: v.optional(v.boolean()) });
export type SaysoMark = v.InferOutput<typeof SaysoMark>;

const TextPart = v.object({
  type: v.literal("text"),
  text: v.string(),
  synthetic: v.optional(v.boolean()),
  metadata: v.optional(v.object({ sayso: v.optional(SaysoMark) })),
});

/** A new message. It has no `text` if nobody wrote one, as when opencode passes on a subagent's result. */
export interface Incoming {
  text?: string;
  sayso?: SaysoMark;
}

export function incomingOf(parts: unknown[]): Incoming {
  const texts = parts.flatMap((part) => read(TextPart, part) ?? []);
  const typed = texts.filter(({ synthetic }) => !synthetic).map(({ text }) => text);
  return { text: typed.length > 0 ? typed.join("\n") : undefined, sayso: texts[0]?.metadata?.sayso };
}

/** Only the model's text has times. */
export const ModelText = v.object({
  type: v.literal("text"),
  id: v.string(),
  text: v.string(),
  time: v.object({ end: v.optional(v.number()) }),
});
export type ModelText = v.InferOutput<typeof ModelText>;

export const ToolPart = v.object({
  type: v.literal("tool"),
  id: v.string(),
  callID: v.string(),
  tool: v.string(),
  state: v.object({
    status: v.picklist(["pending", "running", "completed", "error"]),
    input: v.optional(v.unknown()),
    output: Text,
    error: Text,
    metadata: v.optional(v.record(v.string(), v.unknown())),
  }),
});
export type ToolPart = v.InferOutput<typeof ToolPart>;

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
  event("message.part.delta", { sessionID: v.string(), partID: v.string(), delta: v.string() }),
  event("session.compacted", { sessionID: v.string() }),
  event("todo.updated", {
    sessionID: v.string(),
    todos: v.array(v.object({ content: v.string(), status: v.string() })),
  }),
  event("tui.command.execute", { command: v.string() }),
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
