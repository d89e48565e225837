export { Budget, OverBudgetError } from "./budget.ts";
export { type CountedFlag, countDeletes, explainFlags, stampDeletes } from "./deletes.ts";
export { diffText } from "./diff.ts";
export { disk, diskWithin, stampFiles, type WorkspaceDisk, withoutBlockingOnGit } from "./disk.ts";
export { locate } from "./locate.ts";
export { fingerprintsAfter, previewEdit } from "./preview.ts";
export { addWorktree } from "./worktree.ts";
