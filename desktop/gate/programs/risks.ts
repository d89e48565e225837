import { allAgents } from "../../../shared/agents.ts";
import type { Flag } from "../../../shared/card.ts";

const dry = "!--dry-run|--dryrun|--help";
const gitDry = "!--dry-run|-n|--help";
const destroy = "delete|destroy|remove|rm|purge|delete-*";

export const pushes = "It pushes to a remote.";
export const skipsApprovals = "It starts an agent with its approvals off.";
export const posts = "It posts to the code host, where others see it.";

/**
 * By flag, what a call does and the calls that do it. Each call is a pattern: see `patternFrom`. An Allow rule lets a
 * flagged call through only if its own prefix does the same things, so two dangers never share a sentence.
 */
export const risks: Partial<Record<Flag["kind"], Record<string, string[]>>> = {
  irreversible: {
    "It can overwrite commits on the remote.": [`git push -f|--force ${gitDry}`, `git push ~+* ${gitDry}`],
    "It rewrites the remote's history.": [`git push --force-with-lease ${gitDry}|--force`],
    "It can delete branches or tags on the remote.": [
      `git push -d|--delete|--mirror|--prune ${gitDry}`,
      `git push ~:* ${gitDry}`,
    ],
    "It discards changes that were never committed.": [
      "git reset --hard|--merge",
      "git merge|rebase|cherry-pick|revert|am --abort|--skip",
      "git checkout -p|--patch|--pathspec-from-file",
      "git checkout -f|--force|--|--ours|--theirs",
      "git checkout ~.|./*|:*",
      "git checkout * *",
      "git switch -f|--force|--discard-changes",
      "git restore !--staged|-S",
      "git restore -W|--worktree",
      "git checkout-index|read-tree -f|--force|--reset",
      "git mv -f|--force",
      "git worktree remove -f|--force",
      "git submodule deinit|update -f|--force",
      "hg revert|purge|strip",
      "svn revert",
    ],
    "It drops stashed changes.": ["git stash drop|clear"],
    "It deletes or moves a branch whether or not it is merged.": [
      "git branch -D",
      "git branch -f|--force",
      "git branch * * >-M|-C",
      "git checkout * -B",
      "git switch * >-C",
      "git switch * --force-create",
      "git update-ref",
    ],
    "It rewrites history, or erases what could restore it.": [
      "git filter-branch|filter-repo|prune",
      `git reflog expire|delete ${gitDry}`,
      "git gc --prune",
      "git lfs prune|migrate",
      "bfg",
    ],
    "It overwrites data beyond recovery.": [
      "dd ~of=*",
      "shred|srm|wipe|wipefs|blkdiscard|mkfs|mkfs.*|mke2fs|mkswap|lvremove|vgremove|truncate",
      "fdisk|sfdisk|sgdisk|parted !-l|--list",
      "diskutil erase*|partition*|zero*|secureErase",
      "zfs|zpool destroy",
      "mv $/dev/null",
      "cryptsetup luksFormat|erase",
    ],
    "It changes the owner or permissions of a whole tree.": ["chmod|chown|chgrp -R|--recursive"],
    "It lets every user write the file.": ["chmod 777|0777|666|a+rwx|a+w|o+w"],
    "It stops the machine, or all of your programs.": [
      "shutdown|reboot|halt|poweroff|killall5",
      "systemctl reboot|poweroff|halt",
      "init 0|6",
      "kill -1 ;",
      "kill ~-1|1",
    ],
    "It destroys infrastructure.": [
      "terraform|tofu|terragrunt|pulumi|cdk|vagrant destroy",
      "terraform|tofu apply -destroy",
      "terraform|tofu state|workspace rm|delete|push",
      `kubectl|oc delete|drain ${dry}`,
      `helm uninstall ${dry}`,
      `aws * delete*|terminate*|remove*|purge*|deregister*|batch-delete*|rm|rb ${dry}`,
      `aws s3 sync --delete ${dry}`,
      `gcloud|gsutil|az|doctl|fly|flyctl|wrangler|vercel|eksctl|sam|serverless|sls|minikube|kind ~${destroy}`,
      "heroku|netlify|firebase *:destroy|*:delete|*:reset",
      "rclone delete|purge|sync",
    ],
    "It deletes something on the code host.": [
      "gh|glab * delete|delete-*|archive",
      "gh|glab api -X|--method=DELETE|delete",
    ],
    "It asks a server to delete something.": ["curl -X|--request=DELETE|delete", "http|https|xh DELETE"],
    "It removes containers' data.": [
      "docker|podman system|volume|image|container|builder prune",
      "docker|podman system reset",
      "docker|podman volume rm|remove",
      "docker|podman rm -f|--force",
      "docker|podman container rm -f|--force",
      "docker|podman compose down|rm -v|--volumes",
    ],
    "It erases a database.": [
      "dropdb|dropuser",
      "mysqladmin ~drop",
      "pg_restore -c|--clean",
      "prisma migrate reset",
      "prisma db push --force-reset|--accept-data-loss",
      "supabase db reset",
      "rails|rake ~db:drop*|db:reset|db:purge*|db:schema:load|db:migrate:reset|db:truncate_all",
      "manage.py|django-admin flush|reset_db",
      "artisan migrate:fresh|migrate:reset|migrate:refresh|db:wipe",
      "mix ecto.drop|ecto.reset",
      "alembic downgrade base",
      "dotnet ef database drop",
      "flyway clean",
    ],
    "It takes a published package away.": [`npm|pnpm unpublish|deprecate ${dry}`, "cargo|gem yank"],
    "It removes all of your scheduled jobs.": ["crontab -r"],
    "It removes a user or the firewall's rules.": ["userdel|deluser", "iptables -F|--flush", "ufw disable|reset"],
  },
  deletes: {
    "It removes files that git does not have.": [`git clean ${gitDry}`],
    "It removes ignored files too, such as .env.": [`git clean -x|-X ${gitDry}`],
    "It removes every file that it finds.": ["find -delete"],
    "It removes files that the other side lacks.": [`rsync --delete*|--del|--remove-source-files ${gitDry}`],
    "It removes the files that it packs.": ["tar --remove-files", "zip -m|--move"],
    "It removes files.": ["remove-item|del|erase|rd"],
  },
  root: {
    "It runs as root, or as another user.": [
      "sudo|sudoedit|doas|su|pkexec|run0|runuser|gosu|su-exec|runas|chroot|nsenter",
    ],
    "It gives a container full access to this machine.": [
      "docker|podman --privileged",
      "docker|podman --pid=host",
      "docker|podman -v|--volume|--mount=*docker.sock*",
    ],
    "It lets a program run as its owner.": ["chmod *+s|*+xs|4*55", "setcap"],
  },
  publishes: {
    [pushes]: [
      `git push|send-pack|http-push|send-email ${gitDry}`,
      "git subtree|lfs|svn push|dcommit",
      "hg push",
      "jj git push",
      "svn commit|ci",
    ],
    "It publishes a package or an image.": [
      `npm|pnpm|yarn|bun|deno|jsr|lerna|changeset|cargo|poetry|uv|pdm|hatch|flit|maturin|vsce|ovsx publish ${dry}`,
      `yarn npm publish ${dry}`,
      `yarn workspace * ~publish ${dry}`,
      `npm dist-tag|owner|access add|rm|set|grant ${dry}`,
      `semantic-release|release-it|np|gh-pages ${dry}`,
      "twine upload",
      "setup.py ~upload",
      "gem|nuget|helm|oras|crane push",
      "dotnet nuget push",
      "pod trunk push",
      `dart|flutter pub publish ${dry}`,
      "mix hex.publish",
      "goreleaser release !--snapshot",
      "rake ~release|release:*",
      "mvn ~deploy|release:perform",
      "gradle ~publish|*:publish|*publishPlugins|*publishToSonatype|*publishAll*|*publish*MavenCentral|*publish*Repository",
      "docker|podman|buildah push",
      "docker|podman image|compose|manifest push",
      "docker|podman --push",
    ],
    "It deploys.": [
      `terraform|tofu|terragrunt apply ${dry}`,
      "pulumi up|update",
      `kubectl|oc apply|create|replace|patch|scale|edit|set ${dry}`,
      "kubectl|oc rollout restart|undo",
      `helm install|upgrade|rollback ${dry}`,
      `wrangler|fly|flyctl|netlify|firebase|serverless|sls|cdk|sam|sst|eb|kamal|cap|gcloud|az|supabase|vercel ~deploy|publish ${dry}`,
      "vercel --prod",
      "vercel ; !--version|--help",
      "railway up",
      "supabase db push",
      "ansible-playbook !--check|--syntax-check|--list-tasks",
      "aws cloudformation|lambda|ecs deploy|create-*|update-*",
      "npm|pnpm|yarn|bun run deploy|deploy:*|release|publish",
      "pnpm|yarn|make|just deploy|deploy:*",
    ],
    [posts]: [
      "gh|glab pr|mr|issue create|comment|review|close|reopen|edit|ready|note",
      "gh|glab release|repo|gist create|upload|edit|fork|rename|sync",
      "gh|glab secret|variable set",
      "gh workflow run",
    ],
    "It merges on the code host.": ["gh|glab pr|mr merge"],
    "It sends files to another machine.": [
      `scp|rsync|rclone $*:* ${dry}`,
      `aws s3 cp|sync|mv $s3://* ${dry}`,
      "gsutil|gcloud ~cp|rsync|mv $gs://*",
      "curl -T|--upload-file",
      "curl -d|--data|--data-binary|--json|-F|--form=@*|*=@*",
      "wget --post-file|--body-file",
    ],
  },
  downloadedCode: {
    "It downloads a project template and runs it.": ["npm init *", "pnpm|yarn|bun create"],
    "It downloads packages and runs with them.": ["uv run --with|--with-requirements"],
    "It runs code straight from an address.": [
      "deno run|install ~http://*|https://*|npm:*|jsr:*",
      "go run *@*",
      "pip|pipx install ~http://*|https://*|git+*",
      "uv pip|tool install ~http://*|https://*|git+*",
      "npm|pnpm|yarn|bun install|add ~http://*|https://*|git+*|github:*",
      "nix run ~*:*|*#*",
    ],
  },
  credentials: {
    "It prints a secret.": [
      "gh auth token",
      "gh|glab auth status -t|--show-token",
      "git credential|credential-*",
      "gcloud auth ~print-*",
      "gcloud secrets versions access",
      "aws configure get|export-credentials",
      "aws secretsmanager|sts|ecr get-secret-value|get-session-token|get-login-password",
      "aws ssm --with-decryption",
      "az account get-access-token",
      "az keyvault secret show|download",
      "kubectl|oc get secret|secrets|secret/*",
      "kubectl|oc config view --raw",
      "security find-*-password|dump-keychain|export",
      "secret-tool lookup|search",
      "op read|item",
      "pass|gopass show",
      "vault read|kv",
      "gpg --export-secret-keys|--export-secret-subkeys",
      "heroku auth:token|config",
      "npm token",
      "npm config get ~*_auth*",
    ],
    "It prints the environment, secrets included.": [
      "printenv ;",
      "rtk env",
      "env ; !--help|--version",
      "export|declare|typeset ;",
      "set ; !-e|-u|-x|-o|-f|-a|+e|+u|+x|+o",
    ],
  },
  outside: {
    "It installs or removes software for the whole machine.": [
      "apt|apt-get|dnf|yum|zypper|apk|brew|port|snap|choco|winget install|reinstall|add|upgrade|remove|uninstall|purge|del|autoremove",
      "pacman -S|-R|-U",
      "dpkg|rpm -i|-r|-P|--install|--remove|--purge",
      "npm|pnpm|bun install|add|uninstall|remove|update -g|--global",
      "yarn global add|remove|upgrade",
      "cargo install|uninstall !--list|--root",
      "go install *@*",
      "pip install --user|--break-system-packages",
    ],
    "It changes settings that hold for all of your projects.": [
      "git config * * --global|--system",
      "git config --global|--system --unset|--unset-all|--remove-section|--edit",
      "npm|pnpm|yarn|pip config set|delete|unset",
      "defaults write|delete",
    ],
    "It changes this machine's services or accounts.": [
      "systemctl start|stop|restart|disable|mask|kill",
      "service * start|stop|restart",
      "launchctl unload|bootout|remove|stop",
      "useradd|usermod|passwd|chpasswd|visudo|umount",
    ],
  },
  plantsCode: {
    "It schedules a program to run later.": [
      "crontab !-l|-r",
      "at|batch|schtasks|systemd-run",
      "systemctl enable|link|edit",
      "launchctl load|bootstrap|submit|enable",
    ],
  },
  gate: {
    "It stops Sayso.": ["pkill|killall|systemctl|launchctl ~*sayso*"],
    "It changes an agent's settings.": [
      ...allAgents.flatMap(({ changesSettings }) => changesSettings),
      "rtk init",
      "npm|pnpm|yarn|bun uninstall|remove ~sayso",
    ],
    [skipsApprovals]: allAgents.flatMap((agent) => agent.skipsApprovals),
  },
};

/** Patterns for the calls that match a risk above, but are harmless. */
export const harmlessCalls = ["chmod +x|u+x|a+x|ug+x|+X|u+w"];

export const localAddress = /^(https?:\/\/)?(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/|$)/i;
/** With no other options than these, curl talks only to the addresses among its operands. */
export const directCurlOptions = `-s -S -f -i -v -X -H -d -F -T -o -w -m --silent --show-error --fail --request --header
  --data --data-raw --data-binary --json --form --upload-file --output`;

/** The output of these is what `kill` needs to stop Sayso. */
export const findsSayso = "pgrep|pidof ~*sayso*";

/** Every other use of `sayso` touches the gate, so a command that is added later is guarded from the start. */
export const saysoReadOnly = [
  "sayso ;",
  "sayso status|doctor|check|ask|plan|run|help",
  "sayso log !--clear",
  "sayso rules|grants|devices|mode|folders ;",
  "sayso rules|grants|devices|folders list|ls ;",
];

export const databaseClients = "psql mysql mariadb sqlite3 duckdb mongo mongosh redis-cli clickhouse-client sqlcmd";
export const destructiveQuery =
  /\b(drop\s+(table|database|schema|column)|truncate\s|delete\s+from|flush(all|db)\b|dropDatabase|deleteMany)|\.drop\(/i;

/** Flags for inline code, found by searching its text. The gate does not parse such code, and always asks about it. */
export const codeRisks: [Flag["kind"], string, RegExp][] = [
  ["deletes", "Its code removes files.", /\b(rmtree|rmSync|unlinkSync|os\.(remove|unlink)|rm_rf|rm -rf?)\b/],
  ["credentials", "Its code names a file that can hold secrets.", /["'/]\.(env["']|ssh\/|aws\/|netrc)/],
];

/** Calls whose operand, if it is a file, loses its uncommitted changes. */
export const revertsFiles = "git checkout";
