import * as v from "valibot";
import { Arguments } from "../../../shared/tool.ts";
import { read } from "../core/payload.ts";

// The parts of ACP version 1 that Sayso reads. An absent field and a null one mean the same.
const Text = v.nullish(v.string());

/** A larger number would not come back from JavaScript as it was sent. */
export const Id = v.union([v.string(), v.pipe(v.number(), v.safeInteger())]);
export type Id = v.InferOutput<typeof Id>;

export const Message = v.object({
  id: v.optional(Id),
  method: v.optional(v.string()),
  params: v.optional(v.unknown()),
  result: v.optional(v.unknown()),
  error: v.optional(v.unknown()),
});
export type Message = v.InferOutput<typeof Message>;

/** The two programs that the proxy stands between. */
export interface Peers {
  toAgent(message: object): void;
  toEditor(message: object): void;
  /** Answers the agent in the editor's place, and closes the editor's prompt. */
  answer(id: Id, result: object): void;
  /** Makes a request of the agent, whose reply the editor never sees. */
  request(method: string, params: object, onReply: (reply: Message) => void): void;
}

export const InSession = v.object({ sessionId: v.string() });
export const InFolder = v.object({ cwd: v.pipe(v.string(), v.nonEmpty()) });
export const TextBlock = v.object({ type: v.literal("text"), text: v.string() });

export const InitializeResult = v.object({ agentInfo: v.object({ name: v.string(), title: Text }) });
export const TakesImages = v.object({
  agentCapabilities: v.object({ promptCapabilities: v.object({ image: v.literal(true) }) }),
});
export const PromptParams = v.object({ prompt: v.array(v.unknown()) });
export const TurnEnd = v.object({ stopReason: v.string() });
export const Failure = v.object({ message: v.string() });
export const CancelParams = v.object({ requestId: Id });
export const Completion = v.object({ elicitationId: v.string() });

const Content = v.variant("type", [
  v.object({ type: v.literal("content"), content: v.unknown() }),
  v.object({ type: v.literal("diff"), path: v.string(), oldText: Text, newText: v.string() }),
  v.object({ type: v.picklist(["terminal", "session"]) }),
]);

export const ToolCall = v.object({
  toolCallId: v.string(),
  kind: Text,
  status: Text,
  title: Text,
  name: Text,
  content: v.nullish(v.array(Content)),
  locations: v.nullish(v.array(v.object({ path: v.string() }))),
  rawInput: v.optional(v.unknown()),
  rawOutput: v.optional(v.unknown()),
  _meta: v.optional(v.unknown()),
});
export type ToolCall = v.InferOutput<typeof ToolCall>;

export const PermissionOption = v.object({ optionId: v.string(), kind: v.string() });
export type PermissionOption = v.InferOutput<typeof PermissionOption>;

export const Permission = v.object({ sessionId: v.string(), toolCall: ToolCall, options: v.array(PermissionOption) });
export type Permission = v.InferOutput<typeof Permission>;

export const Selection = v.object({ outcome: v.object({ outcome: v.string(), optionId: Text }) });

export const Elicitation = v.variant("mode", [
  v.object({ mode: v.literal("form"), message: v.string(), requestedSchema: Arguments }),
  v.object({ mode: v.literal("url"), message: v.string(), url: v.string(), elicitationId: v.string() }),
]);
export type Elicitation = v.InferOutput<typeof Elicitation>;

export const ElicitationResult = v.object({ action: v.picklist(["accept", "decline", "cancel"]) });

export const UpdateParams = v.object({ sessionId: v.string(), update: v.looseObject({ sessionUpdate: v.string() }) });
export type Update = v.InferOutput<typeof UpdateParams>["update"];

export const CallProgress = v.object({ toolCallId: v.string(), status: Text });
export const Subagent = v.object({
  sessionUpdate: v.literal("subagent_update"),
  sessionId: v.string(),
  title: Text,
  description: Text,
  cwd: Text,
  state: v.nullish(v.object({ state: Text, stopReason: Text })),
});
export type Subagent = v.InferOutput<typeof Subagent>;

export const TodoUpdate = v.object({
  sessionUpdate: v.literal("plan"),
  entries: v.array(v.object({ content: v.string(), status: v.string() })),
});
export const TitleUpdate = v.object({ sessionUpdate: v.literal("session_info_update"), title: v.string() });
export const UsageUpdate = v.object({
  sessionUpdate: v.literal("usage_update"),
  used: v.pipe(v.number(), v.finite(), v.minValue(0)),
  size: v.pipe(v.number(), v.minValue(1)),
});

export function textsOf(blocks: unknown[]): string[] {
  return blocks.flatMap((block) => read(TextBlock, block)?.text ?? []);
}

/** What a tool call says in words, beside its title. */
export function detailsOf({ content }: ToolCall): string {
  return textsOf((content ?? []).map((item) => item.type === "content" && item.content)).join("\n");
}
