import * as v from "valibot";

const Text = v.optional(v.string());
const Count = v.optional(v.number());

/** `branch` is against where the branch left the default one. `staged` is only for the files on a commit's card. */
export const ChangesScope = v.picklist(["uncommitted", "branch", "staged"]);
export type ChangesScope = v.InferOutput<typeof ChangesScope>;

export const ChangedFile = v.object({
  /** From the repository's root. One that ends in a slash is a whole folder. */
  path: v.string(),
  /** Its old path, if it was renamed. */
  from: Text,
  status: v.picklist(["added", "changed", "deleted", "renamed", "conflicted"]),
  /** Lines. They are missing for a binary file, and for one that was too large to count. */
  added: Count,
  removed: Count,
  binary: v.optional(v.boolean()),
  /** A device never gets its content. */
  credentials: v.optional(v.boolean()),
  /** On a card: the scope in which to ask for its diff. With none, there is no diff to ask for. */
  scope: v.optional(ChangesScope),
});
export type ChangedFile = v.InferOutput<typeof ChangedFile>;

export const Commit = v.object({ hash: v.string(), subject: v.string(), at: v.number() });
export type Commit = v.InferOutput<typeof Commit>;

const lists = {
  files: v.optional(v.array(ChangedFile)),
  /** How many more there are than are listed. */
  moreFiles: Count,
  /** The newest first. */
  commits: v.optional(v.array(Commit)),
  moreCommits: Count,
};

/** What git says has changed in a run's workspace. */
export const Changes = v.object({
  ...lists,
  /** For a branch: the name of the default branch. */
  base: Text,
  /** Why there is no list, as in a folder that is no repository. */
  problem: Text,
});
export type Changes = v.InferOutput<typeof Changes>;

/** What a command would do, as its card shows it. */
export const Consequence = v.object({
  /** "Would commit 3 files". */
  title: v.string(),
  /** Set when it loses work or commits. */
  loses: v.optional(v.boolean()),
  /** More in a sentence or two, including whatever cannot be known. */
  detail: Text,
  ...lists,
  /** A script's own text, and the flags that it would raise as a command. */
  script: Text,
  /** Set when the script differs from the last commit, or is not in it. */
  uncommitted: v.optional(v.boolean()),
  warnings: v.optional(
    v.array(v.object({ label: v.string(), detail: v.string(), colour: v.picklist(["red", "amber"]) })),
  ),
});
export type Consequence = v.InferOutput<typeof Consequence>;
