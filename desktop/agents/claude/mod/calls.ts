import type { Objection } from "../../core/rules.ts";
import type { Check, Input, Next, PermissionEvent, ToolEvent, ToolResult } from "./api.ts";

/** How a call's wait ended. `unseen` is for a prompt that belongs to no call that the mod follows. */
export type WaitEnd =
  { type: "ran"; input: Input } | { type: "refused"; text: string } | { type: "aborted" } | { type: "unseen" };

export const argumentsOf = ({ tool, tool_use_id, agentId, ...input }: ToolEvent): Input => input;

/** A tool call, from when the model makes it until it has a result. */
export class OpenCall {
  readonly id: string;
  readonly tool: string;
  readonly agentId: string | undefined;
  /** The arguments as the mod last saw them. A hook may have rewritten them. */
  input: unknown;
  /** Missing if another mod answered Claude Code's check before it got here. */
  check?: Check;
  /** Set if one of the user's Ask rules matches any form that the call has had. */
  askRule?: Objection;
  sawPreToolUse = false;
  wasAutoDenied = false;
  /** Whether Claude Code cut the call short, as it does on Escape. */
  wasAborted = false;
  /** Set if a form was filled in during the call, whose result may then repeat what the person typed. */
  mayHoldAnswer = false;
  /** Why the call's prompt has no card, if Sayso chose to raise none. */
  whyNoCard?: string;
  /** Set once the call has a card. Claude Code gets the result of a refused call only after this has finished. */
  onEnd?: (end: WaitEnd) => Promise<void>;
  end?: WaitEnd;
  #resolve = (_result: ToolResult): void => {};

  constructor(id: string, tool: string, input: unknown, agentId?: string) {
    this.id = id;
    this.tool = tool;
    this.agentId = agentId;
    this.input = input;
  }

  /** Passes the call on to Claude Code, and notes how it ends. */
  async follow(event: ToolEvent, next: Next<ToolEvent, ToolResult>): Promise<ToolResult> {
    const { signal } = next;
    const refusal = new Promise<ToolResult>((resolve) => {
      this.#resolve = resolve;
    });
    const abort = (): void => void this.finish({ type: "aborted" });
    signal.addEventListener("abort", abort);
    try {
      const result = await Promise.race([next(event), refusal]);
      const text = result.deny ?? (result.isError && (result.text ?? ""));
      await this.finish(text === undefined ? { type: "unseen" } : { type: "refused", text });
      return result;
    } finally {
      this.wasAborted = signal.aborted;
      abort();
      signal.removeEventListener("abort", abort);
    }
  }

  /** Only the first end counts. */
  async finish(end: WaitEnd): Promise<void> {
    if (this.end) return;
    this.end = end;
    await this.onEnd?.(end);
  }

  /** Denies a call that has not begun to run, which closes its dialog. Returns whether that was in time. */
  refuse(reason: string): boolean {
    if (this.end) return false;
    this.end = { type: "refused", text: reason };
    this.#resolve({ deny: reason });
    return true;
  }
}

/** The calls in flight, by their ids. */
export class Calls extends Map<string | undefined, OpenCall> {
  /** The calls that Claude Code may be asking about, and that have no card. */
  withoutCard(): OpenCall[] {
    return [...this.values()].filter(({ check, onEnd, end }) => (check?.decision ?? "ask") === "ask" && !onEnd && !end);
  }

  /** A `PermissionRequest` has no call's id, so it is matched by what it asks about. */
  find({ tool_name, tool_input, agent_id }: PermissionEvent): OpenCall | undefined {
    const alike = this.withoutCard().filter(({ tool, agentId }) => tool === tool_name && agentId === agent_id);
    const same = alike.find(({ input }) => JSON.stringify(input) === JSON.stringify(tool_input));
    return same ?? (alike.length === 1 ? alike[0] : undefined);
  }
}
