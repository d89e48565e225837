import { names } from "./table.ts";

/** With no other options than these, `git push` sends one branch and forces nothing. */
export const plainPushOptions =
  "-C -P --no-pager -u --set-upstream -q --quiet -v --verbose --progress --porcelain --no-verify";

/** A name that git cannot take for anything but a branch or a tag. */
export const branchName = /^(?!(refs|heads|tags|remotes)\/|(\w+_)?HEAD$|.*\.\.)\w[\w./+-]*$/i;

/** These count as default branches in every repository. */
export const defaultBranches = ["main", "master", "trunk"];
/** These count too where git has no record of the remote's default branch. */
export const likelyDefaultBranches = names("develop development dev default stable production release next");

/** Patterns for the git commands that change neither the current branch, nor a setting, nor a tag. */
export const keepBranch = [
  "git add|commit|push|status|diff|log|show|rm|mv|restore|reset|merge|pull|cherry-pick|revert|clean|apply|grep|blame",
  "git rev-parse|rev-list|merge-base|ls-files|ls-remote|describe|shortlog|show-ref|cat-file",
  "git fetch !--tags|-t",
  "git stash ;",
  "git stash push|pop|apply|list|show",
  "git remote|branch ; !-u|--set-upstream-to|-m|-M|--unset-upstream",
];
/** Patterns for the commands that can change which branch is current, or what it follows. */
export const changeBranch = [
  "git checkout|switch|rebase|bisect|worktree",
  "git branch *",
  "gh|glab pr|mr checkout",
  "gh co",
];

/** Patterns for the commands that only write to a pull request or an issue. */
export const threadCommands = [
  "gh|glab pr|mr|issue create|comment|review|reopen|edit|ready|note !--push|--fill|-f|--auto-merge",
  "gh pr create",
  "gh|glab pr|mr|issue close !-d|--delete-branch",
];

const threadWords = "\\d+|comments|reviews|replies|labels|assignees|reactions|requested_reviewers|events|sub_issues";
export const threadAddress = new RegExp(`^/?repos/([^/]+/[^/]+)/(?:pulls|issues)(?:/(?:${threadWords}))*$`);
export const threadMutations = names(`resolveReviewThread unresolveReviewThread addPullRequestReviewThreadReply
  addPullRequestReviewThread addPullRequestReviewComment addPullRequestReview submitPullRequestReview addComment
  addReaction minimizeComment updateIssueComment markPullRequestReadyForReview addSubIssue`);

export const repositoryInUrl = /(?:github|gitlab)\.com[:/]([\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/;
export const repositoryInThreadUrl = /^https:\/\/github\.com\/([^/]+\/[^/]+)\/(?:pull|issues)\/\d+$/;

/** Git's own commands. Any other word in their place may be an alias for anything. */
export const gitSubcommands =
  names(`add am annotate apply archive bisect blame branch bugreport bundle cat-file check-attr
  check-ignore check-mailmap check-ref-format checkout checkout-index cherry cherry-pick clean clone column commit
  commit-graph commit-tree config count-objects credential describe diff diff-files diff-index diff-tree difftool
  fast-export fast-import fetch filter-branch filter-repo for-each-ref format-patch fsck gc grep hash-object help
  http-push index-pack init interpret-trailers lfs log ls-files ls-remote ls-tree maintenance merge merge-base merge-file
  merge-tree mergetool mktag mktree mv name-rev notes pack-objects pack-refs patch-id prune pull push range-diff
  read-tree rebase reflog remote repack replace request-pull rerere reset restore rev-list rev-parse revert rm
  send-email send-pack shortlog show show-branch show-ref sparse-checkout stash status stripspace submodule subtree svn
  switch symbolic-ref tag update-index update-ref var verify-commit verify-pack verify-tag version whatchanged worktree
  write-tree`);
