import type { OrderType } from "../../shared/order.ts";
import type { TodoItem } from "../../shared/step.ts";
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

/** How agents' tools name the states of a to-do item. */
export const todoStatuses = { done: "completed", active: "in_progress", pending: "pending" };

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

/**
 * One response of the mock model in a longer turn. `turn` ends the turn, and a script that has run out says "Done.".
 *
 * - `read` reads a whole file in the agent's usual way, with no prompt.
 * - `child` starts a child agent, which answers `words` at once. The parent may or may not wait for it.
 * - `todo` sets the to-do list.
 * - `hold` calls `until` once the model has the request, and responds with the move that it resolves to.
 */
export type Move =
  | Extract<Step, { kind: "command" | "edit" | "turn" }>
  | { kind: "read"; path: string }
  | { kind: "child"; task: string; words: string }
  | { kind: "todo"; items: TodoItem[] }
  | { kind: "hold"; until(): Promise<Move> };

/** What the scenarios of steps and orders need of a session. */
export interface Steering {
  /** Says how the model goes on, one move a request, once a user's message holds `prompt`. It types nothing. */
  script(prompt: string, ...moves: Move[]): void;
  /** Types a prompt at the desk and sends it. */
  submit(prompt: string): Promise<void>;
  /** The user's messages in the model's newest request, one text each. Requests on the side do not count. */
  userTexts(): string[];
  /** The base64 of each image in that request, wherever it is. An agent that is told a photo's path gets a `read`. */
  images(): string[];
  /** Leaves text unsent at the desk. The function that it gives fails unless the text is still there, and erases it. */
  typeDraft?(text: string): Promise<() => Promise<void>>;
  /** Starts a new conversation at the desk, as `/clear` does. The session is about that one from then on. */
  clear?(): Promise<void>;
}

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
  /** Needed by a driver that has `runs`. */
  steering?: Steering;
}

/** All that the scenarios and the benchmark know of an agent. A driver does not import the test runner. */
export interface Driver {
  /** The agent's name on a card. */
  title: string;
  /** The kinds of card that the agent raises. */
  cards: Step["kind"][];
  /** Whether the agent has a way to give the model a denial's reason. */
  takesReasons: boolean;
  /** Whether "Deny and stop" is offered. */
  stoppable: boolean;
  /** Whether the commands that it asks about leave its sandbox. */
  leavesSandbox: boolean;
  /** Set for an agent that does not say why it asks. */
  givesNoReason?: boolean;
  /** Turns on the scenarios of steps and orders. */
  runs?: {
    /** The orders to try. */
    orders: OrderType[];
    /** Whether it has child agents, and whether it tells a command's exit status. */
    children: boolean;
    exitStatuses: boolean;
    /** Set if it does not even tell whether a command failed. */
    hidesResults?: boolean;
    /** Whether it keeps a to-do list. */
    todos?: boolean;
    /** Set for an agent behind an editor, which has the drafts and begins the sessions. Others need `typeDraft` and `clear`. */
    inEditor?: boolean;
    /** How a photo reaches the model: with the message, or as a path for the model to read. */
    photos?: "attached" | "path";
    /** Its name for `sayso folders add --agent`, if it starts new tasks. They must reach the session's mock model. */
    taskAgent?: string;
  };
  /**
   * Attaches the agent and starts it in `sandbox.project`, as a user would, in its default mode. Sayso is running by
   * then. Whatever it starts is ended through `sandbox.defer`.
   */
  launch(sandbox: Sandbox): Promise<Session>;
}

/** What the model must do to see a message's photo: nothing, or read the path that the message gives. */
export function movesToSeePhoto({ runs }: Driver, steering: Steering): Move[] {
  const newestPath = () =>
    steering
      .userTexts()
      .join("\n")
      .match(/\/[^\s"'`]+\.jpg/g)
      .at(-1);
  return runs.photos === "path" ? [{ kind: "hold", until: async () => ({ kind: "read", path: newestPath() }) }] : [];
}
