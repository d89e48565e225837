import type { Sandbox } from "../support/sandbox.ts";

/** The inputs of the MCP server's `form` and `link` tools. */
export const FORM = {
  message: "Where to?",
  schema: JSON.stringify({
    type: "object",
    properties: { place: { type: "string", enum: ["staging", "production"] }, force: { type: "boolean" } },
    required: ["place"],
  }),
};
export const LINK = { message: "Sign in to go on.", url: "https://example.com/sign-in?state=7" };

/**
 * What the mock model does in one turn. It makes this one call, and ends the turn when it has the result.
 *
 * - `command` must raise the agent's prompt, and runs in `sandbox.project`.
 * - `edit` turns the line `old` into `new` in an existing file, which `path` names whole.
 * - `tool`, `form` and `link` call the tools of tests/support/mcp-server.ts; `tool` is its echo.
 * - `plan` is proposed in plan mode, which the driver enters at the desk first.
 * - `turn` makes no call, and ends the turn with `message`.
 */
export type Step =
  | { kind: "command"; command: string }
  | { kind: "edit"; path: string; old: string; new: string }
  | { kind: "tool"; text: string }
  | { kind: "question"; text: string; options: string[] }
  | { kind: "form" }
  | { kind: "link" }
  | { kind: "plan"; plan: string }
  | { kind: "turn"; message: string };

/** A real agent at work against its mock model. One session serves many turns, one after another. */
export interface Session {
  /** Types a prompt at the desk, which the model answers with this step. Resolves once the prompt is sent. */
  begin(step: Step): Promise<void>;
  /** Waits until the agent's own prompt for a command is up. */
  prompted(): Promise<void>;
  /** Answers that prompt with its plain Yes or its No. */
  answerAtDesk(yes: boolean): Promise<void>;
  /** Waits until the turn is over, however it ended, and the desk can take the next prompt. */
  finished(): Promise<void>;
  /** The tool results and user messages that the model has received since `begin`, without the step itself. */
  received(): string;
  /** The mode, approval policy and sandbox, as the agent itself has them. Only compared, so any shape will do. */
  settings(): Promise<unknown>;
  /** For the benchmark: milliseconds from the model's last call going out to its result coming back. */
  callMs(): number;
}

/** All that the scenarios and the benchmark know of an agent. A driver does not import the test runner. */
export interface Driver {
  /** The agent's name on a card. */
  title: string;
  /** The kinds of card that the agent raises. */
  cards: Step["kind"][];
  /** Whether the agent has a way to give the model a denial's reason. */
  takesReasons: boolean;
  /** Whether a turn card takes a reply. */
  takesReplies: boolean;
  /** Whether "Deny and stop" is offered. */
  stoppable: boolean;
  /** Whether the commands that it asks about leave its sandbox. */
  leavesSandbox: boolean;
  /** Set for an agent that does not say why it asks. */
  givesNoReason?: boolean;
  /**
   * Attaches the agent and starts it in `sandbox.project`, as a user would, in its default mode. Sayso is running by
   * then. Whatever it starts is ended through `sandbox.defer`.
   */
  launch(sandbox: Sandbox): Promise<Session>;
}
