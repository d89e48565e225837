import * as v from "valibot";
import { FieldValue } from "./form.ts";
import { Mode } from "./mode.ts";
import { Question, Reply } from "./question.ts";
import { Arguments } from "./tool.ts";

const Text = v.optional(v.string());
const Switch = v.optional(v.boolean());

/** One file's change, in whichever form the agent has it. A relative path starts from the call's folder. */
export const Change = v.variant("type", [
  /** `caveat` says how the file may differ from `content`, where the adapter cannot know it exactly. */
  v.object({ type: v.literal("write"), path: v.string(), content: v.string(), caveat: Text }),
  v.object({
    type: v.literal("replace"),
    path: v.string(),
    replacements: v.array(v.object({ old: v.string(), new: v.string(), all: Switch })),
    /** Set where the agent's tool does more than replace exact text, to name the rules that it follows. */
    editor: v.optional(v.picklist(["claudeCode"])),
  }),
  /** `diff` is a unified diff, with or without its file header. */
  v.object({ type: v.literal("patch"), path: v.string(), diff: v.string(), movePath: Text }),
  v.object({ type: v.literal("delete"), path: v.string() }),
  /** A change that only the tool can compute, such as a notebook's cell. The card shows `detail` whole. */
  v.object({ type: v.literal("opaque"), path: v.string(), detail: v.string() }),
]);
export type Change = v.InferOutput<typeof Change>;

const call = {
  /** The name that rules on tools match: `Bash`, `WebFetch`, `mcp__server__tool`. */
  tool: v.string(),
  /** The call's folder, when it is not the run's. */
  cwd: Text,
  /** Arguments that no other field carries. The card shows each one. */
  input: v.optional(Arguments),
  /** Why the agent's own ask rule or safety check forced this prompt. No rule or grant answers such a call. */
  forced: Text,
  leavesSandbox: Switch,
  policy: v.optional(v.picklist(["sessionOnly", "alwaysAsk"])),
};

const asker = {
  /** The agent's own words about the request. */
  says: Text,
  /** The id of the step that this request is about, so that the step can show who decided it. */
  step: Text,
  /** The name of the child agent that asks. */
  child: Text,
  /** Whether the agent can end its turn along with a denial. */
  stoppable: Switch,
};

/** What the gate judges. */
export const Call = v.variant("kind", [
  v.object({ kind: v.literal("command"), ...call, ...asker, command: v.string(), foreignShell: Switch }),
  v.object({ kind: v.literal("edit"), ...call, ...asker, changes: v.pipe(v.array(Change), v.nonEmpty()) }),
  /** Reading or searching files. */
  v.object({ kind: v.literal("read"), ...call, ...asker, paths: v.array(v.string()) }),
  v.object({ kind: v.literal("webSearch"), ...call, ...asker, query: v.string() }),
  v.object({ kind: v.literal("fetch"), ...call, ...asker, url: v.string() }),
  v.object({ kind: v.literal("tool"), ...call, ...asker, server: Text }),
  /** Starting a child agent. */
  v.object({ kind: v.literal("child"), ...call, ...asker, task: v.string() }),
]);
export type Call = v.InferOutput<typeof Call>;

/** What only a person can answer. */
export const Prompt = v.variant("kind", [
  v.object({
    kind: v.literal("plan"),
    ...asker,
    plan: v.string(),
    /** The file that holds the plan. If it changes while the card is out, the answer is not applied. */
    path: Text,
    /** Set where the agent cannot take an edited plan. */
    fixed: Switch,
    /** The run's mode before it entered plan mode. */
    before: v.optional(Mode),
    /** Set where the agent, not Sayso, picks the mode that follows approval: that mode, in the agent's words. */
    leadsTo: Text,
  }),
  v.object({ kind: v.literal("question"), ...asker, questions: v.pipe(v.array(Question), v.nonEmpty()) }),
  /** `schema` is the JSON schema of an MCP elicitation, as it came. */
  v.object({ kind: v.literal("form"), ...asker, server: v.string(), message: v.string(), schema: v.unknown() }),
  v.object({ kind: v.literal("link"), ...asker, server: v.string(), message: v.string(), url: v.string() }),
  v.object({
    kind: v.literal("notice"),
    ...asker,
    title: v.string(),
    message: v.string(),
    deniable: Switch,
    /** Set for a notice that the run does not wait for. */
    passing: Switch,
  }),
]);
export type Prompt = v.InferOutput<typeof Prompt>;

/** Something that a run waits for. It has this one shape whichever agent raised it. */
export const Request = v.variant("kind", [Call, Prompt]);
export type Request = v.InferOutput<typeof Request>;

export function isCall(request: Request): request is Call {
  return "tool" in request;
}

/** What the desktop hands to the waiter, which writes the agent's reply from it. */
export const Decision = v.variant("kind", [
  v.object({ kind: v.literal("allow") }),
  /** `reason` is for the model. `stop` ends the turn too. */
  v.object({ kind: v.literal("deny"), reason: Text, stop: Switch }),
  /** `plan` is the text that was approved, and `mode` is the one that the card said would follow. */
  v.object({ kind: v.literal("approve"), plan: v.string(), edited: v.boolean(), mode: Mode }),
  v.object({ kind: v.literal("reject"), feedback: v.string() }),
  v.object({ kind: v.literal("cancel") }),
  v.object({ kind: v.literal("answers"), replies: v.array(Reply) }),
  /** A form's values. For a link, none: the person is done. */
  v.object({ kind: v.literal("accept"), values: v.record(v.string(), FieldValue) }),
  v.object({ kind: v.literal("decline") }),
  v.object({ kind: v.literal("dismiss") }),
  /** Sayso has no answer to give: the agent's own prompt stays up, and where it has none the call is denied. */
  v.object({ kind: v.literal("none"), reason: v.string() }),
]);
export type Decision = v.InferOutput<typeof Decision>;
