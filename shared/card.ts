import * as v from "valibot";
import { Consequence } from "./changes.ts";
import { Field } from "./form.ts";
import { type AccessLevel, accessLevels, Scope } from "./mode.ts";
import { Question } from "./question.ts";
import { CallState } from "./step.ts";

const Text = v.optional(v.string());

export const Flag = v.object({
  kind: v.picklist([
    "irreversible",
    "deletes",
    "root",
    "publishes",
    "downloadedCode",
    "credentials",
    "outside",
    "plantsCode",
    "gate",
  ]),
  /** Red is for harm, and gets no grant. Amber is for reaching beyond the workspace. A flag with no colour is red. */
  colour: v.optional(v.picklist(["red", "amber"])),
  /** A few words, for a list row: "Deletes 214 files". */
  label: v.string(),
  detail: v.string(),
  /** Where the flagged part starts and ends in the command, in UTF-16 units. */
  span: v.optional(v.tuple([v.number(), v.number()])),
  /** The first of the files that a delete would hit. */
  files: v.optional(v.array(v.string())),
  /** How many more it would hit than `files` names. */
  moreFiles: v.optional(v.number()),
});
export type Flag = v.InferOutput<typeof Flag>;

/** Each line begins with " ", "+", "-" or "\", as in a unified diff. */
export const Hunk = v.object({ oldStart: v.number(), newStart: v.number(), lines: v.array(v.string()) });
export type Hunk = v.InferOutput<typeof Hunk>;

export const FileDiff = v.object({
  /** The real path: relative inside the workspace, and absolute outside it. */
  path: v.string(),
  /** The path that the agent named, when a symbolic link makes it differ. */
  via: Text,
  movedTo: Text,
  status: v.picklist(["added", "changed", "deleted"]),
  hunks: v.array(Hunk),
  /** Why the hunks are not a diff against the disk, or the change itself where there are none. */
  detail: Text,
});
export type FileDiff = v.InferOutput<typeof FileDiff>;

/** The diff of a file that a device asks for. `detail` says why there is none. */
export const FileChanges = v.pick(FileDiff, ["hunks", "detail"]);
export type FileChanges = v.InferOutput<typeof FileChanges>;

/** `value` is a string argument as it is, and any other as JSON. */
const ShownArguments = v.array(v.object({ name: v.string(), value: v.string() }));

export const Body = v.variant("kind", [
  v.object({ kind: v.literal("command"), command: v.string(), folder: v.string(), arguments: ShownArguments }),
  v.object({ kind: v.literal("edit"), files: v.array(FileDiff), arguments: ShownArguments }),
  v.object({ kind: v.literal("tool"), tool: v.string(), server: Text, url: Text, arguments: ShownArguments }),
  v.object({
    kind: v.literal("plan"),
    plan: v.string(),
    /** What changed since the run's last plan. */
    changes: v.optional(v.array(Hunk)),
    /** A sentence on the mode that Approve leads to. */
    leadsTo: v.string(),
  }),
  v.object({ kind: v.literal("question"), questions: v.array(Question) }),
  v.object({
    kind: v.literal("form"),
    server: v.string(),
    message: v.string(),
    fields: v.array(Field),
    /** The server's JSON schema, which the values must fit. */
    schema: v.optional(v.unknown()),
  }),
  v.object({ kind: v.literal("link"), server: v.string(), message: v.string(), url: v.string() }),
  v.object({ kind: v.literal("notice"), title: v.string(), message: v.string() }),
]);
export type Body = v.InferOutput<typeof Body>;

/**
 * The denials and `reject` may carry text; `edit` must. `send` carries a question's replies or a form's
 * entries. No other choice carries anything.
 */
export const Choice = v.object({
  id: v.string(),
  kind: v.picklist([
    "allow",
    "grant",
    "deny",
    "denyAndStop",
    "denyAlways",
    "approve",
    "edit",
    "reject",
    "cancel",
    "send",
    "done",
    "decline",
    "dismiss",
  ]),
  /** For `grant` and `denyAlways`: how long it lasts, and exactly what it covers. */
  scope: v.optional(Scope),
  covers: Text,
  /** For `grant`: the numbers of earlier cards, waiting when this one was raised, that the grant would allow too. */
  alsoAllows: v.optional(v.array(v.number())),
});
export type Choice = v.InferOutput<typeof Choice>;

/** A request as a person sees it. A card never changes: when its request does, a fresh card takes its place. */
export const Card = v.object({
  id: v.string(),
  /** The desktop counts its cards, so that it can say in a few bytes which are open. */
  number: v.number(),
  raisedAt: v.number(),
  /** The request in one line, for a row or a notification. It may be cut, so never show it beside an Allow button. */
  line: v.string(),
  run: v.object({
    id: v.string(),
    /** Cards that version 1 stored have none. */
    title: Text,
    agent: v.string(),
    project: v.string(),
    branch: Text,
    mode: v.string(),
    child: Text,
  }),
  body: Body,
  flags: v.array(Flag),
  /** What a command would do. */
  consequences: v.optional(v.array(Consequence)),
  leavesSandbox: v.optional(v.boolean()),
  /** The agent's own words. */
  says: Text,
  /** What the user last asked for. */
  asked: Text,
  /** What came just before: the agent's last words, and the last command's result. An answer is not bound to it. */
  before: v.optional(
    v.object({
      words: Text,
      command: v.optional(
        v.object({ line: v.string(), state: CallState, exit: v.optional(v.number()), at: v.number() }),
      ),
    }),
  ),
  /** Why this card replaces an earlier one. */
  renewed: Text,
  /** Why a choice that one might expect is missing. */
  hint: Text,
  choices: v.array(Choice),
  /** The grants on offer on earlier cards that would allow this card too. */
  allowedByGrants: v.optional(v.array(v.object({ card: v.number(), choice: v.string() }))),
});
export type Card = v.InferOutput<typeof Card>;

/** The card with only those choices that a device with this access level may pick. */
export function cardWithin(card: Card, accessLevel: AccessLevel): Card {
  const within = (choice: Choice): boolean =>
    accessLevels.indexOf(choice.scope ?? "once") <= accessLevels.indexOf(accessLevel);
  return { ...card, choices: card.choices.filter(within) };
}
