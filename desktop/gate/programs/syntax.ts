import { names, table } from "./table.ts";

/** Other names for one program, after its folder, extension and version are dropped. */
export const programAliases = table({
  nodejs: "node",
  "py|pypy": "python",
  "egrep|fgrep|ggrep": "grep",
  "gawk|mawk|nawk": "awk",
  gsed: "sed",
  gfind: "find",
  fdfind: "fd",
  grm: "rm",
  gtimeout: "timeout",
  gmake: "make",
  mvnw: "mvn",
  gradlew: "gradle",
  "docker-compose|podman-compose": "docker compose",
  "[": "test",
  ".": "source",
});

/** Other names for one subcommand. */
export const subcommandAliases = table({
  "npm i|in|ins|inst|add|isntall": "install",
  "npm un|r|rm|remove|unlink": "uninstall",
  "npm run-script|rum|urn": "run",
  "npm t|tst": "test",
  "npm x": "exec",
  "npm pu|pub|publ|publi|publis": "publish",
  "npm create": "init",
  "pnpm|bun i": "install",
  "pnpm|bun rm|un|uninstall": "remove",
  "cargo b": "build",
  "cargo r": "run",
  "cargo t": "test",
  "helm del|delete|un": "uninstall",
  "git stage": "add",
});

/** Spellings of one option, so that a Deny rule on either holds for both. */
export const optionAliases = table({
  rm: ["-r -R --recursive", "-f --force"],
  "chmod|chown|chgrp": ["-R --recursive"],
  grep: ["-r -R --recursive --dereference-recursive"],
  git: ["-f --force", "-d --delete"],
  "git commit": ["-n --no-verify", "-a --all"],
  "npm|pnpm|bun": ["-g --global"],
  curl: ["-X --request", "-d --data", "-T --upload-file"],
  "docker|podman": ["-f --force"],
  "kubectl|helm": ["-n --namespace"],
});

/** Keys are patterns. Each such call does what these options do, so a Deny rule on them holds for it. */
export const impliedOptions: Record<string, string> = {
  "git push ~+*": "--force",
  "git push ~:*": "--delete",
  "git push --mirror": "--force --delete",
  "git push --prune": "--delete",
  "git branch -D": "--delete --force",
  "git branch -d|--delete -f|--force": "-D",
  "git branch -m|--move -f|--force": "-M",
};

/** Each operand of these is a task of its own, so `mvn clean deploy` is `mvn deploy` too. */
export const taskRunners = names("mvn gradle make rake just task sbt");

/** How many operands name what a program does. It is also how long its family is. */
export const subcommandDepth = table({
  "git|hg|svn|jj|npm|pnpm|yarn|bun|deno|cargo|rustup|go|pip|pipx|uv|poetry|pdm|pipenv|hatch|conda|mamba": 1,
  "bundle|gem|rails|rake|composer|artisan|manage.py|django-admin|alembic|mix|dotnet|swift|flutter|dart|zig": 1,
  "make|just|task|gradle|mvn|sbt|bazel|stack|cabal|nx|turbo|lerna|ng|next|prisma|playwright|ruff": 1,
  "docker|podman|kubectl|oc|helm|terraform|tofu|pulumi|cdk|wrangler|fly|flyctl|heroku|firebase|supabase": 1,
  "apt|apt-get|dnf|yum|apk|brew|nix|systemctl|launchctl|twine|pre-commit|mise|pod|sayso|rtk": 1,
  "gh|glab|aws|az": 2,
  gcloud: 3,
  "npm|pnpm|yarn|bun|composer|poetry|pdm|mise run": 2,
  "deno task|run": 2,
  "go run|tool|mod": 2,
  "uv pip|tool": 2,
  "git remote|submodule|worktree|lfs": 2,
  "docker|podman compose|container|image|volume|network|system|buildx": 2,
  "prisma migrate|db": 2,
  "yarn workspace": 3,
});

/** Options that only pick a package of the project, or change what is printed. They are no part of a family's name. */
export const minorOptions = table({
  git: "-P --no-pager",
  npm: "-s --silent -w --workspace --workspaces --if-present",
  pnpm: "-s --silent -r --recursive -w -F --filter --parallel --stream --if-present",
  "yarn|bun": "-s --silent --filter --bun",
  "npx|bunx": "-y --yes --bun --no-install",
  uv: "-q --quiet --frozen --locked --no-sync --extra --group --all-extras --package",
  make: "-s -j -k",
  mvn: "-q -B -ntp -pl -am -o",
  gradle: "-q -i --quiet --info --no-daemon --stacktrace --offline",
  cargo: "-q --locked --offline",
  python: "-u -B",
});

/** Families that a person thinks of as one. Each name follows "Every", and each command in it is a pattern. */
export const familyGroups: Record<string, string[]> = {
  "gh command that only reads, such as gh api and gh pr view": [
    "gh api|search|status",
    "gh pr|issue|run|workflow|release|repo|label view|list|diff|checks|status|watch",
    "gh auth status",
  ],
  "glab command that only reads, such as glab api and glab mr view": [
    "glab api",
    "glab mr|issue|ci|release|repo|label view|list|diff|status|trace",
  ],
};

/** Programs whose options are whole words after one dash, so `-name` is not `-n -a -m -e`. */
export const oneDashWords = names("find go java terraform tofu openssl xcodebuild test sqlite3 powershell pwsh");

/** Programs that take `+x` for an option, or for a toolchain. */
export const plusOptions = names("sh bash zsh dash ksh set cargo rustup vi vim nvim");

/** Programs that accept an abbreviation of a long option. */
export const abbreviating = names("git env timeout nice ionice stdbuf xargs sudo flock watch time chroot cp mv ln sed");

/** The long switches of those programs that other tables name, so that their abbreviations are recognised. */
export const longSwitches = table({
  sed: "--in-place",
  "cp|mv|ln": "--recursive --archive --parents --no-target-directory",
});

/** Options that surely take no value, so that the word after one is the subcommand. */
export const usualSwitch = /^(--no-|--(silent|quiet|verbose|offline|recursive)$|-\d$)/;
export const switches = table({
  git: "-p -P --paginate --bare",
  make: "-s -k",
  python: "-u -B",
  "npm|npx|bunx|pnpx": "-s -y -q --yes --no --bun --workspaces --if-present",
  yarn: "-s -A -R -p -t -i -v -T -W --frozen-lockfile --immutable --all --parallel --topological",
  pnpm: "-r -s -w -c -g --prod --frozen-lockfile --parallel --stream --sequential --if-present --workspace-root",
  bun: "-b --bun --watch --hot --smol --if-present",
  pip: "-q",
  "uv|uvx": "-q -v --frozen --locked --isolated --active --dev --script --all-extras --all-groups --all-packages",
  "poetry|pdm|coverage": "-q -v -a -p --branch --append --parallel-mode",
  cargo: "-q -v --locked --frozen",
  mvn: "-q -B -U -X -e -o -am -amd -ntp -fae --batch-mode --also-make",
  gradle: "-q -i -d -s -S --info --debug --stacktrace --continue --parallel --build-cache --rerun-tasks",
  "docker|podman": "-i -t -d -T -P --rm --init --detach --interactive --tty --privileged --read-only --build",
  "sudo|doas": "-E -H -S -b -i -k -n -s",
  nvm: "--lts",
  chmod: "-R -v",
  xargs: "-0 -r -t",
});

const container = `-e --env --env-file -u --user -w --workdir -v --volume --mount -p --publish --name --network --net
  --entrypoint --platform -l --label -m --memory --cpus --gpus --add-host --cap-add --cap-drop --device --restart
  -h --hostname --pull --shm-size --ulimit --security-opt --tmpfs --index --pid --expose --dns --ipc`;

/** Options that take the next word as their value. The tables of readers and wrappers list their own. */
export const valuedOptions = table({
  git: "-C -c --git-dir --work-tree --namespace --config-env --attr-source --super-prefix",
  "git commit|tag|merge|stash|notes": "-m --message -F --file --author --date --trailer --fixup",
  "git push": "-o --push-option --repo --receive-pack --exec",
  "git clean": "-e --exclude",
  "git checkout|switch": "-b -B --orphan --force-create --conflict",
  "git restore": "-s --source",
  "git config": "-f --file --type",
  npm: "--prefix -C -w --workspace --registry --userconfig --cache --loglevel --tag --otp --access",
  pnpm: "-C --dir -F --filter --registry --reporter --loglevel",
  "yarn|bun": "--cwd --registry --filter",
  cargo: "-C -Z --config --color --manifest-path -p --package",
  go: "-C -run -bench -o -tags",
  pip: "--python --proxy --log --cache-dir -i --index-url --extra-index-url -f --find-links -r",
  "uv|poetry|pdm": "-C --directory --project --cache-dir --config-file --color",
  "make|just": "-C --directory -f --file --makefile --justfile",
  mvn: "-f --file -P -D -pl -s",
  gradle: "-p --project-dir -x --tests",
  "docker|podman": "-H --host --context -c --config --log-level",
  "docker|podman run|exec|container": container,
  "docker|podman compose": `-f --file --project-name --profile --project-directory --progress ${container.replace("-v --volume", "")}`,
  "kubectl|oc|helm": `-n --namespace --context --kube-context --kubeconfig --cluster --user -s --server --token --as
    -c --container -l --selector -o --output`,
  "gh|glab": "-R --repo -t --title -b --body -X --method -H --header -f --raw-field -F --field -q --jq -m --message",
  "gh|glab api": "--input --template -p --preview --cache --hostname",
  grep: "-d --directories",
  aws: "--profile --region --output --endpoint-url --query",
  "gcloud|az": "--project --account --configuration --format --subscription",
  systemctl: "-H --host -M --machine",
  curl: `-o --output -X --request -H --header -d --data --data-raw --data-binary -F --form -T --upload-file -u --user
    -A -e -w -m -K --json --config --url --unix-socket`,
  wget: "-O --output-document -o -P --directory-prefix --post-file --header",
  "rsync|scp": "-e --rsh -i --exclude --include --filter",
  tar: "-C --directory --exclude",
  "cp|mv|ln|install": "-t --target-directory -S --suffix",
  awk: "-F -v -f --file",
  sed: "-e --expression -f --file",
  pytest: "-k -m",
  truncate: "-s --size",
  shred: "-n -s",
  crontab: "-u",
  tmux: "-L -S -f",
  unzip: "-d",
  xxd: "-l -s -c -g -o -n",
  base64: "-i -o -w -b --input --output",
  sayso: "--run --command --tool --mode",
});

/** Options that move a program to another folder before it does anything else. */
export const folderOptions = table({
  "git|make|go|tar|pnpm|env|cargo|poetry|uv": "-C --directory --dir --chdir",
  "yarn|bun": "--cwd",
  sudo: "-D --chdir",
});
