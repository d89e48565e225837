import * as v from "valibot";
import type { Decision, Request } from "../../../shared/request.ts";
import { mustRead } from "../core/payload.ts";
import type { Response } from "./methods.ts";

export const Text = v.nullish(v.string());

export const FileChange = v.object({
  path: v.string(),
  kind: v.object({ type: v.picklist(["add", "delete", "update"]), move_path: Text }),
  diff: v.string(),
});
export type FileChange = v.InferOutput<typeof FileChange>;

const id = v.string();
const status = v.string();
const startedAtMs = v.nullish(v.number());

/** The kinds of item that cards depend on, without their output. */
export const Item = v.variant("type", [
  v.object({
    type: v.literal("userMessage"),
    id,
    clientId: Text,
    content: v.array(v.object({ text: Text })),
    startedAtMs,
  }),
  v.object({
    type: v.literal("agentMessage"),
    id,
    text: v.string(),
    questions: v.nullish(v.array(v.object({ title: v.string(), options: v.nullish(v.array(v.string())) }))),
  }),
  v.object({ type: v.literal("plan"), id, text: v.string(), startedAtMs }),
  v.object({ type: v.literal("commandExecution"), id, status }),
  v.object({ type: v.literal("fileChange"), id, status, changes: v.array(FileChange) }),
  v.object({
    type: v.literal("mcpToolCall"),
    id,
    status,
    server: v.string(),
    tool: v.string(),
    arguments: v.unknown(),
    error: v.nullish(v.object({ message: v.string() })),
  }),
]);
export type Item = v.InferOutput<typeof Item>;
export type ItemOf<Type extends Item["type"]> = Extract<Item, { type: Type }>;
export type UserMessage = ItemOf<"userMessage">;

export const textOf = ({ content }: UserMessage): string => content.flatMap(({ text }) => text ?? []).join("");

export const AnyItem = v.looseObject({ type: v.string() });
export type AnyItem = v.InferOutput<typeof AnyItem>;
const itemTypes = new Set<string>(Item.options.map((option) => option.entries.type.literal));

export function readItem(item: AnyItem): Item | undefined {
  return itemTypes.has(item.type) ? mustRead(Item, `a ${item.type} item`, item) : undefined;
}

export const Turn = v.object({
  id,
  status: v.picklist(["inProgress", "completed", "interrupted", "failed"]),
  items: v.array(AnyItem),
  error: v.nullish(v.object({ message: v.string() })),
  /** In seconds. */
  startedAt: v.nullish(v.number()),
  completedAt: v.nullish(v.number()),
  durationMs: v.nullish(v.number()),
});
export type Turn = v.InferOutput<typeof Turn>;

export const Status = v.object({ type: v.string(), activeFlags: v.optional(v.array(v.string()), []) });
export type Status = v.InferOutput<typeof Status>;

export const ThreadInfo = v.object({
  id,
  /** Shared by a thread and all its children. */
  sessionId: v.string(),
  parentThreadId: Text,
  cwd: v.string(),
  name: Text,
  /** Its first message. */
  preview: Text,
  threadSource: Text,
  agentNickname: Text,
  agentRole: Text,
  ephemeral: v.boolean(),
  reasoningEffort: Text,
  status: Status,
});
export type ThreadInfo = v.InferOutput<typeof ThreadInfo>;

const settings = {
  cwd: v.string(),
  model: v.string(),
  approvalPolicy: v.union([v.string(), v.looseObject({})]),
  approvalsReviewer: Text,
  collaborationMode: v.nullish(v.object({ mode: v.string() })),
};
const Sandbox = v.object({ type: v.string() });

export const Settings = v.object({ ...settings, sandboxPolicy: Sandbox, effort: Text });
export type Settings = v.InferOutput<typeof Settings> & { areAssumed?: boolean };

/** The reply to `thread/resume`, which has its own names for two of the settings. Its last turns are given oldest first. */
export const Resumed = v.pipe(
  v.object({
    ...settings,
    sandbox: Sandbox,
    reasoningEffort: Text,
    thread: ThreadInfo,
    initialTurnsPage: v.object({ data: v.array(Turn), nextCursor: Text }),
  }),
  v.transform(({ thread, initialTurnsPage, sandbox, reasoningEffort, ...rest }) => ({
    info: thread,
    // What comes between turns, such as word that a child has finished, is filed under a turn that never started.
    turns: initialTurnsPage.data.filter(({ startedAt, status }) => startedAt || status === "inProgress").reverse(),
    hasOlderTurns: !!initialTurnsPage.nextCursor,
    settings: { ...rest, sandboxPolicy: sandbox, effort: reasoningEffort } as Settings,
  })),
);
export type Resumed = v.InferOutput<typeof Resumed>;

/** What a request is read against: its thread's settings, and the items of the turn so far. */
export interface Context {
  settings: Settings;
  items: Item[];
}

/** One of Codex's requests, in Sayso's shape. */
export interface TerminalPrompt {
  request: Request;
  /** The reply for a decision. With none, Sayso stays silent and the terminal's prompt stays up. */
  replyFor(decision: Decision): Response | undefined;
  /** The item that waits on this prompt. What becomes of it shows which answer Codex took. */
  itemId?: string;
  /** Set where Codex may give up waiting by itself, so that the prompt's end does not prove an answer at the desk. */
  canTimeOut?: boolean;
}

export function lastMessage(items: Item[]): string | undefined {
  return items
    .filter((item) => item.type === "agentMessage")
    .findLast((item) => !item.questions?.length && item.text.trim())?.text;
}

export function deskNotice(message: string): Request & { kind: "notice" } {
  return { kind: "notice", title: "Codex is waiting at the desk", message };
}
