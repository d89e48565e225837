/** The part of Claude Code's mod API that Sayso uses. Claude Code writes the whole of it beside a mod that it loads. */

export type Input = Record<string, unknown>;

/** One call of a hook, which Claude Code waits for. */
export interface HookCall {
  /** Aborts when Claude Code stops waiting. */
  signal: AbortSignal;
  /** The time that the hook has left. It does not run down while a request or a process of the hook's is in flight. */
  budget: { remainingMs: number };
}

export interface Next<Event, Result> extends HookCall {
  (event: Event): Promise<Result>;
  origin: { plugin: string };
}

/** A call's arguments are in the same object as these fields. */
export type ToolEvent = Input & { tool: string; tool_use_id: string; agentId?: string };
export type ToolResult = { deny?: string; text?: string; isError?: true; result?: unknown };
export type PreToolResult = { allow?: true; ask?: string; deny?: string; updatedInput?: Input };

export type CheckEvent = { tool: string; input: unknown; tool_use_id?: string; agentId?: string; approver?: string };
/** What Claude Code itself makes of a call, before any prompt. */
export interface Check {
  decision: "allow" | "ask" | "deny";
  reason?: string;
  /** Each of these names what decided, when that was not the mode or the tool's own check. */
  rule?: string;
  hook?: string;
  setting?: string;
  plugin?: string;
  ceiling?: string;
}

export interface PermissionEvent {
  session_id: string;
  cwd: string;
  tool_name: string;
  tool_input: unknown;
  permission_mode?: string;
  permission_suggestions?: unknown[];
  agent_id?: string;
  agent_type?: string;
}
export type PermissionReply =
  { behavior: "allow"; updatedInput?: Input; updatedPermissions?: Input[] } | { behavior: "deny"; message: string };
type PermissionResult = { decision?: PermissionReply };

export type TurnStart = { turnId: string; agentId?: string; text: string };
export type TurnEnd = { agentId?: string; answer: string; reason: string };

/** One row of a conversation. `door` is Claude Code's word for its kind. */
export interface Row {
  door: string;
  uuid: string;
  agentId?: string;
  origin: { model?: string };
  message: { content: { type: string; text?: string }[] };
}

export interface Measures {
  context: { percent?: number };
  rateLimits: { kind: string; percentUsed: number }[];
}

export type PromptEvent = { text: string; isMeta?: true; origin: { kind: string; name?: string } };

export type ElicitationReply = { action: "accept" | "decline"; content?: Input };

/** The events of hooks in settings that need no reply. A mod gets each as `classic.<name>`. */
export interface Announcements {
  SessionStart: { session_id: string };
  Interrupt: { source: string; reason: string };
  PermissionDenied: { tool_use_id: string; tool_name: string; tool_input: unknown; reason: string };
  Notification: { message: string; notification_type: string };
}

/** One entry under an event's name in the `hooks` of settings. */
export type HookGroup = { matcher?: string; hooks?: { async?: boolean; asyncRewake?: boolean }[] };

/** Each event, with what its hooks return. */
type Events = { [Name in keyof Announcements as `classic.${Name}`]: [Announcements[Name], unknown] } & {
  "session.start": [{ isInteractive: boolean }, unknown];
  "session.state": [{ status: string; waitingFor?: string }, unknown];
  "session.end": [{ reason: string }, unknown];
  "state.set": [{ value: string }, unknown];
  "session.append": [Row, unknown];
  "session.compact": [{ agentId?: string }, { skip?: string }];
  "session.measure": [Measures, unknown];
  "command.run": [{ command: string; origin: { kind: string } }, unknown];
  "prompt.submit": [PromptEvent, { drop?: string }];
  "turn.start": [TurnStart, unknown];
  "turn.complete": [TurnEnd, unknown];
  "tool.call": [ToolEvent, ToolResult];
  "tool.check": [CheckEvent, Check];
  "tool.run": [ToolEvent, ToolResult];
  "classic.PreToolUse": [ToolEvent, PreToolResult];
  "classic.PermissionRequest": [PermissionEvent, PermissionResult];
  "classic.Elicitation": [Input, unknown];
};

type Hook<Name extends keyof Events> = (
  $: ModApi,
  event: Events[Name][0],
  next: Next<Events[Name][0], Events[Name][1]>,
) => Promise<Events[Name][1]>;

export interface On {
  <Name extends keyof Events>(name: Name, hook: Hook<Name>): void;
  <Name extends keyof Events>(name: Name, matcher: Input, hook: Hook<Name>): void;
}

type HttpInit = { method: string; body: string; socketPath: string; timeoutMs: number };

/** What Claude Code gives each hook as `$`. */
export interface ModApi {
  agent: {
    list(): Promise<{ id: string; name?: string; description: string; type: string }[]>;
    call(
      call: { tool: string; input: Input },
      options: { signal: AbortSignal },
    ): Promise<{ result?: { answers?: Record<string, string>; afkTimeoutMs?: number } }>;
  };
  clock: { sleep(milliseconds: number, options: { signal?: AbortSignal }): Promise<void> };
  command: { run(command: { command: "clear" }): Promise<{ text?: string }> };
  fs: {
    list(path: string): Promise<{ name: string }[]>;
    read(path: string): Promise<string>;
    remove(path: string): Promise<void>;
    stat(path: string, options: { resolve: true }): Promise<{ realPath?: string }>;
    write(path: string, text: string): Promise<void>;
  };
  http: {
    fetch(url: string, init: HttpInit): Promise<{ ok: boolean; text: string }>;
    stream(
      url: string,
      init: HttpInit,
      options: { signal?: AbortSignal },
    ): AsyncIterable<{ text: string }> & { result: Promise<{ ok: boolean }> };
  };
  process: {
    hookEnv(): Promise<{ CLAUDE_PID: string; CLAUDE_PLUGIN_DATA: string }>;
    run(args: string[], init: { timeoutMs: number }): Promise<{ stdout: string }>;
  };
  prompt: { submit(prompt: { text: string; asUser: true; wait: false }): Promise<{ drop?: string }> };
  session: {
    append(row: { message: { type: "user"; content: { type: "text"; text: string }[] } }): Promise<unknown>;
    compact(): Promise<{ skip?: string }>;
    id(): Promise<string>;
    root(): Promise<string>;
    messages(range: { last: number; agentId?: string }): Promise<{ role: string; text: string }[]>;
  };
  settings: { read(which: { key: "hooks" }): Promise<Record<string, HookGroup[]> | undefined> };
  state: { get(which: { plugin: "engine"; key: "mode" }): Promise<{ value?: string }> };
  tool: { call(call: Input & { tool: string }): Promise<ToolResult> };
  turn: { abort(which: { turnId: string }): Promise<void> };
  ui: { log(text: string): void };
  vcs: { detect(where: { path: string }): Promise<{ mainRoot: string } | null> };
}
