import { table } from "./table.ts";

/** A read-only use of a program. No listed option runs a program, writes a file or follows links out of a folder. */
export interface Reader {
  /** Short switches may be run together, and a long one may carry `=value`. */
  switches?: string;
  valued?: string;
  /** What every operand must look like. */
  operands?: RegExp;
  /** What the first operand must look like. */
  first?: RegExp;
  maxOperands?: number;
  /** Options whose value is a pattern. That, and a pattern after `--`, may begin with a dash. */
  patterns?: string;
  /** Other names that are as safe. */
  aliases?: string;
  /** Given a folder, it would read through the links in it. */
  filesOnly?: boolean;
  needsOption?: boolean;
  /** It takes operands only after one of these options. Otherwise an operand is something for it to create. */
  listsWith?: string;
  /** No word can make it do more than print. */
  anything?: boolean;
}

const searching = `-i -v -w -x -n -H -c -l -o -q -s -F -P -a -b --ignore-case --invert-match --word-regexp --line-regexp
  --line-number --with-filename --no-filename --count --files-with-matches --files-without-match --only-matching --quiet
  --fixed-strings --no-messages --text --null --line-buffered`;
const context = "-e --regexp -f --file -A -B -C -m --after-context --before-context --max-count";

const diffs = `-p -u -U -s -w -b -z -M -R -W --patch --no-patch --unified --stat --shortstat --numstat --dirstat --summary
  --compact-summary --name-only --name-status --raw --check --color --no-color --color-words --color-moved --word-diff
  --ignore-all-space --ignore-space-change --ignore-blank-lines --ignore-space-at-eol --find-renames --no-renames
  --find-copies --diff-filter --minimal --patience --histogram --function-context --relative --no-prefix --no-ext-diff
  --no-textconv --exit-code --quiet --abbrev --full-index --submodule`;
const history = `-i -E -F -g --oneline --graph --decorate --no-decorate --all --branches --tags --remotes --pretty --format
  --date --abbrev-commit --reverse --follow --first-parent --merges --no-merges --left-right --cherry-pick --not
  --topo-order --date-order --ancestry-path --full-history --simplify-by-decoration --source --parents --all-match
  --invert-grep --regexp-ignore-case --relative-date --count --no-walk`;
const choosing = "-n -S -G -L --max-count --skip --since --after --until --before --author --committer --grep";
const listing = "--list --sort --format --contains --merged --no-merged --points-at --color --no-color";
const listOnly = "--list --contains --merged --no-merged --points-at";

/** Git's own options, which may come before a read-only subcommand. */
export const gitReaderOptions = "-C -P --no-pager --no-optional-locks";

/** Programs that only write the files that they name, with the options that keep them so. A grant of edits covers these. */
export const editors = table({
  sed: "-i -I --in-place -n -E -r -e",
  tee: "-a --append",
  "cp|mv": "-f -n -p -v",
});

export const readers = table<Reader>({
  pwd: { switches: "-L -P", maxOperands: 0 },
  cd: { maxOperands: 1 },
  "true|false|:|whoami|nproc": { maxOperands: 0 },
  uname: { switches: "-a -s -r -m -n -v -o -p", maxOperands: 0 },
  date: { switches: "-u -R --utc --iso-8601", operands: /^\+/ },
  sleep: { operands: /^[\d.]+[sm]?$/ },
  set: { switches: "-e -u -x -o", operands: /^(pipefail|errexit|nounset)$/, needsOption: true },
  exit: { operands: /^\d+$/ },
  echo: { anything: true },
  // `%n` sets a variable, and in zsh so can `%d`.
  printf: { first: /^(?!.*%(?![-\d.]{0,9}s))/s },
  test: { switches: "-e -f -d -s -r -w -x -L -h -n -z -eq -ne -lt -le -gt -ge", aliases: "[" },
  "which|type": { switches: "-a" },
  command: { switches: "-v -V" },
  "basename|dirname": {},
  "realpath|readlink": { switches: "-f -e -m" },
  ls: {
    switches: `-a -A -l -h -R -t -r -S -d -F -G -i -p -s -n -g -o -c -u -m -x -C -X -v -k --all --almost-all --color --sort
      --human-readable --recursive --reverse --directory --classify --group-directories-first --time-style --full-time`,
  },
  tree: { switches: "-a -d -f -i -F -C -h -s --dirsfirst --gitignore --noreport --prune", valued: "-L -I -P" },
  stat: { valued: "-c --format" },
  file: { switches: "-b -i --brief --mime --mime-type" },
  du: { switches: "-s -h -a -c -k -m --summarize --human-readable", valued: "-d --max-depth --exclude" },
  cat: { switches: "-n -b -s -A -e -E -t -T -v --number" },
  nl: { valued: "-b -w" },
  head: { switches: "-q -v", valued: "-n -c --lines --bytes" },
  tail: { switches: "-q -v -f -F", valued: "-n -c --lines --bytes" },
  wc: { switches: "-l -w -c -m -L --lines --words --bytes --chars" },
  sort: { switches: "-n -r -u -h -f -V -b -g -s --reverse --unique --numeric-sort", valued: "-k -t" },
  uniq: { switches: "-c -d -u -i --count", maxOperands: 1 },
  cut: { switches: "-s", valued: "-d -f -c -b" },
  tr: { switches: "-d -s -c" },
  "tac|rev": {},
  column: { switches: "-t", valued: "-s" },
  "diff|cmp": { switches: "-u -q -s -w -b -B -i -y --brief --unified --color", valued: "-U", filesOnly: true },
  "md5|md5sum|sha1sum|sha256sum|shasum": { switches: "-b -t -q" },
  // A program for either that could run a command or open a file is not plain: see `smallLanguages`.
  sed: { switches: "-n -E -r", valued: "-e" },
  awk: { valued: "-F -v" },
  "comm|paste": { switches: "-s", valued: "-d" },
  "od|hexdump|strings": { switches: "-c -C -x -b -a -v", valued: "-n -N -A -t" },
  xxd: { switches: "-p", valued: "-l -s -c -g", maxOperands: 1 },
  seq: { operands: /^\d+$/ },
  df: { switches: "-h -k" },
  "id|hostname": { maxOperands: 0 },
  jq: { switches: "-r -c -e -S -s -M --raw-output --compact-output", first: /^(?!.*(env|import|include))/is },
  grep: {
    switches: `${searching} -r -h -L -E -G -I -Z --recursive --extended-regexp --perl-regexp --color --colour --context
      --binary-files`,
    valued: `${context} --include --exclude --exclude-dir`,
    patterns: "-e",
    aliases: "egrep fgrep",
  },
  rg: {
    switches: `${searching} -S -N -I -U -u -p --smart-case --case-sensitive --no-line-number --files --hidden --no-ignore
      --heading --no-heading --column --vimgrep --json --multiline --multiline-dotall --pcre2 --count-matches --stats
      --trim --type-list --pretty`,
    valued: `${context} --context -g --glob --iglob -t --type -T --type-not -M --max-columns -d --max-depth --color
      --sort -r --replace --max-filesize`,
    patterns: "-e",
  },
  find: {
    switches: "-print -print0 -prune -empty -not -o -or -a -and -ls -quit -depth -xdev -readable -executable -P",
    valued: `-name -iname -path -ipath -wholename -regex -iregex -regextype -type -maxdepth -mindepth -size -mtime -mmin
      -atime -ctime -newer -newermt -perm -user -group -printf`,
  },
  "git status": {
    switches: "-s -b -v -z -u -uno -uall -unormal --short --branch --porcelain --long --ignored --untracked-files",
  },
  "git diff": { switches: `${diffs} --cached --staged --merge-base`, valued: "-S -G" },
  "git log|show|rev-list": { switches: `${diffs} ${history}`, valued: choosing },
  "git shortlog": { switches: `${history} -s -n -e --summary --numbered`, valued: "--since --until --author" },
  "git reflog": { switches: history, valued: "-n", operands: /^(show|HEAD)$/ },
  "git blame": { switches: "-w -s -e -l -M --porcelain --line-porcelain --date", valued: "-L" },
  "git grep": { switches: `${searching} -h -L -E -I -W --cached --untracked --heading --break`, valued: context },
  "git ls-files": {
    switches: "-c -m -o -d -s -i -z --cached --modified --others --deleted --stage --ignored --exclude-standard",
  },
  "git ls-tree": { switches: "-r -d -l -z --name-only" },
  "git rev-parse": {
    switches: "-q --short --abbrev-ref --verify --quiet --show-toplevel --is-inside-work-tree --symbolic-full-name",
  },
  "git cat-file": { switches: "-p -t -s -e" },
  "git diff-tree|diff-index": { switches: `${diffs} -r --cached --root --no-commit-id` },
  "git show-ref": { switches: "-q --heads --tags --verify --quiet" },
  "git for-each-ref": { switches: `${listing} --count` },
  "git count-objects": { switches: "-v -H" },
  "git merge-base": { switches: "--is-ancestor --fork-point" },
  "git describe": { switches: "--tags --always --abbrev --long --exact-match" },
  "git check-ignore": { switches: "-v -q" },
  "git branch": { switches: `${listing} -a -r -v --all --remotes --verbose --show-current`, listsWith: listOnly },
  "git tag": { switches: `${listing} -l -n`, listsWith: `${listOnly} -l` },
  "git remote": { switches: "-v --verbose", maxOperands: 0 },
  "git stash|worktree list": { maxOperands: 0 },
  "git stash show": { switches: diffs },
});
