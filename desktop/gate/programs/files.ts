import { allAgents } from "../../../shared/agents.ts";
import { names, table } from "./table.ts";

/** What a program does with a path. `names` looks at no content; `unknown` may read it or write it; after `links`, any later command may. */
export type Use = "names" | "reads" | "writes" | "moves" | "deletes" | "links" | "unknown";

export interface FileUsage {
  /** `text` is for operands that are not paths at all. */
  operands: Use | "text";
  /** The use of the last operand, where it differs. */
  last?: Use;
  /** The path that it takes when it is given none. */
  otherwise?: string;
  /** The first operand is a pattern or a program, unless one of these options gave it. */
  patternUnless?: string;
  /** Options that make it write its operands. */
  inPlace?: string;
  /** Options whose value is text, not a path. */
  textOptions?: string;
  /** Options whose value is a path that it writes. */
  outputs?: string;
  /** Options whose value is a file that it reads, in a program that otherwise only names files. */
  inputs?: string;
  /** Options with which it goes through whole folders. `true`: it always does. */
  recursive?: string | true;
  /** Options with which it leaves its operands as they are. */
  keeps?: string;
  /** Given a folder to write to, it writes each of its other operands into that folder. */
  copiesInto?: boolean;
  /** Options whose value picks the files that it reads, by a glob or after a colon. */
  selects?: string;
}

const search = { operands: "reads", patternUnless: "-e --regexp -f --file --files --type-list" } as const;

export const fileUsages = table<FileUsage>({
  "echo|printf|tr|basename|dirname|which|type|command|date|sleep|set|export|unset|kill|pkill|pgrep|man|seq|expr|bazel":
    {
      operands: "text",
    },
  "gh|glab": { operands: "unknown", textOptions: "-t -b -q --jq -m -H" },
  "gh|glab api": { operands: "text", textOptions: "-q --jq -H" },
  cd: { operands: "names", otherwise: "~" },
  "ls|tree|stat|du|df|test|pushd|realpath|readlink|file": { operands: "names", textOptions: "-I -P -c", outputs: "-o" },
  find: {
    operands: "names",
    textOptions: "-name -iname -path -ipath -wholename -regex -iregex -printf -perm",
    outputs: "-fprint -fprint0 -fprintf -fls",
    inPlace: "-delete",
    recursive: "-delete",
  },
  fd: { operands: "names", patternUnless: "" },
  "cat|head|tail|wc|nl|tac|rev|less|more|bat|strings|od|hexdump|cmp|comm|paste|md5|md5sum|sha1sum|sha256sum|shasum": {
    operands: "reads",
  },
  diff: { operands: "reads", recursive: true },
  "rtk read|smart|json|log": { operands: "reads" },
  "xxd|uniq|json.tool": { operands: "reads", last: "writes" },
  base64: { operands: "reads", outputs: "-o --output" },
  "cut|column": { operands: "reads", textOptions: "-d -s" },
  sort: { operands: "reads", textOptions: "-t", outputs: "-o --output" },
  source: { operands: "reads" },
  grep: {
    ...search,
    textOptions: "-e --regexp",
    selects: "--include",
    recursive: "-r -R -d --recursive --dereference-recursive --directories",
    otherwise: ".",
  },
  "rg|ag|ack": {
    ...search,
    textOptions: "-e --regexp -r --replace",
    selects: "-g --glob --iglob",
    recursive: true,
    otherwise: ".",
  },
  "sed|awk|yq": {
    ...search,
    patternUnless: "-e --expression -f --file",
    textOptions: "-e -F -v",
    inPlace: "-i -I --in-place",
  },
  jq: { operands: "reads", patternUnless: "-f --from-file" },
  "tee|touch|mkdir|rmdir|truncate|chmod|chown|chgrp|mkfifo": { operands: "writes" },
  "cp|install|rsync|scp": {
    operands: "reads",
    last: "writes",
    outputs: "-t --target-directory",
    recursive: "-r -R -a --recursive --archive",
    copiesInto: true,
  },
  ln: { operands: "links", copiesInto: true, last: "writes", outputs: "-t --target-directory" },
  mv: { operands: "moves", copiesInto: true, last: "writes", outputs: "-t --target-directory" },
  "rm|unlink|shred|srm|trash|trash-put": { operands: "deletes", recursive: "-r -R --recursive" },
  "rimraf|del-cli": { operands: "deletes", recursive: true },
  "tar|zip|7z": { operands: "unknown", recursive: true, textOptions: "-x" },
  unzip: { operands: "unknown", outputs: "-d" },
  // These values are paths in the container.
  "docker|podman": {
    operands: "unknown",
    textOptions: "-w --workdir -e --env --tmpfs --entrypoint --build-arg -l --label",
  },
  curl: { operands: "unknown", outputs: "-o --output", textOptions: "-H --header -w --data-raw" },
  wget: { operands: "unknown", outputs: "-O --output-document -P --directory-prefix" },
  pytest: { operands: "unknown", textOptions: "-k -m" },
  go: { operands: "unknown", textOptions: "-run -bench" },
  "git add|status|check-ignore|ls-files|ls-tree|commit|tag|merge|stash|notes|reset|branch|rev-parse": {
    operands: "names",
    textOptions: "-m",
    inputs: "-F --file",
  },
  "git diff|log|show|blame": { operands: "reads", textOptions: "-S -G", selects: "-L", outputs: "--output" },
  "git grep": { ...search, textOptions: "-e --regexp", recursive: true, otherwise: "." },
  "git rm": { operands: "deletes", recursive: "-r", keeps: "--cached -n --dry-run" },
  "git mv": { operands: "moves", copiesInto: true, last: "writes" },
  "git config": { operands: "text", outputs: "-f --file" },
});

/** In any program, the value of one of these is text, or a file that it loads without showing. */
export const commonTextOptions = names(`--message --title --body --description --notes --grep --author --format --pretty
  --exclude --exclude-dir --ignore --ignore-pattern --filter --query --env-file --base --base-path --base-url
  --public-path --testNamePattern --test-name-pattern`);

export const harmlessDevices = /^\/dev\/(null|stdin|stdout|stderr|zero|u?random|fd\/[012])$/;

/** The folders for temporary files on Linux, macOS and Windows. On macOS, `/tmp` and `/var` lead into `/private`. */
export const temporaryFolders =
  /^((\/private)?\/(tmp|var\/tmp|var\/folders\/[^/]+\/[^/]+\/T)|\/dev\/shm|[A-Z]:\/Users\/[^/]+\/AppData\/Local\/Temp)(?=\/|$)/i;

/** The system's own folders, which no grant lets a run work in. */
export const systemFolders =
  /^((\/private)?\/(etc|var|usr|s?bin|lib\w*|opt|boot|root|run|snap|nix|System|Library|Applications)|[A-Z]:\/(Windows|Program[^/]*))(\/|$)/i;
/** No grant covers one of these as a whole, even for reading. */
export const closedFolders = /^(\/private)?\/(etc|dev|proc|sys|root|run)(\/|$)/i;

/** The root, anyone's home, and the folders that hold homes or disks. */
export const homeFolders = /^([A-Z]:)?\/?((home|Users|Volumes|mnt|media)(\/[^/]+)?|private|(private\/)?var)?$/i;
/** Under the user's home: folders of settings, which no grant covers as a whole, and folders that no run may work in. */
export const settingsInHome = /^\/(\.[^/]+|\.config\/.*|\.local\/(share|state)|(Library|AppData)(\/[^/]+)?)$/i;
export const programsInHome = /^\/(\.(?!cache\/)|(Library|AppData)\/(?!Local\/Temp))/i;

export const programFolders = /\/([s.]?bin|libexec\/git-core|shims)\/[^/]+$/;

/** Deleting one of these raises no flag, if git ignores it too. */
export const buildOutput = names(`dist build out target node_modules coverage htmlcov obj bin _build .build .next .nuxt
  .svelte-kit .astro .turbo .vite .cache .parcel-cache .angular .gradle .dart_tool .nyc_output __pycache__ .pytest_cache
  .mypy_cache .ruff_cache .tox .venv venv .eslintcache .coverage storybook-static playwright-report test-results`);
export const buildOutputEndings = /\.(pyc|o|class|tsbuildinfo|egg-info)$/;

export const lockFiles = names("package-lock.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb");

/** Folders outside the workspace that hold libraries, or an agent's records. A person reads in one as a whole. */
export const libraryFolders =
  /\/(node_modules|(site|dist)-packages|pkg\/mod|\.cargo\/registry|\.rustup\/toolchains|\.m2\/repository|\.gradle\/caches|\.nuget\/packages|\.pub-cache\/hosted|gems|usr\/include|DerivedData|\.claude\/(plugins|skills|projects))$/;

/** Other people's code, and git's objects. Keys in these are test data, so a search is not checked for them. */
export const dependencyFolders = names("node_modules .git .venv venv site-packages vendor Pods");

/** These are tested against a path that begins with a slash, in any letter case, as macOS and Windows would read it. */
function anyOf(...patterns: string[]): RegExp {
  return new RegExp(`/(${patterns.join("|").replaceAll(".", "\\.")})(/|$)`, "i");
}

export const credentialFiles = anyOf(
  ".ssh(?!/([^/]*.pub|known_hosts|config)$)|.gnupg|.aws|.azure|.kube|.docker/config.json|.password-store",
  ".config/(gh|gcloud|op|rclone|doctl)|.cargo/credentials(.toml)?|.gem/credentials|.m2/settings.xml|.terraform.d",
  "[._]netrc|.pypirc|.pgpass|.my.cnf|.git-credentials|.vault-token|.credentials.json|.codex/auth.json|.dev.vars|.envrc",
  ".env(?!/)(.(?![\\w.]*(example|sample|template|dist|defaults|schema)$)[\\w.-]+)?|id_(rsa|dsa|ecdsa|ed25519)(_sk)?",
  "(credentials|secrets?|service-account).(json|ya?ml|toml)|master.key|.(bash|zsh)_history|Library/Keychains",
  "etc/(shadow|gshadow|sudoers)|proc/[^/]+/environ",
);
/** A search's glob counts as reading credentials if it matches one of these but not an ordinary file. */
export const credentialSamples = names(`.env .env.local .env.production .dev.vars .netrc id_rsa id_ed25519
  server.pem server.key`);
/** A project's own `.npmrc` is everyday settings, while the one at home holds a token. */
export const credentialFilesOutside = anyOf(".npmrc|.yarnrc.yml|.claude.json");
export const keyEndings = /(?<!example|sample|template)\.(pem|key|p12|pfx|jks|keystore|ppk|tfstate|env)$/i;

/** Whether a file can hold secrets, by its path from a repository's root. */
export function isCredentialsFile(path: string): boolean {
  return credentialFiles.test(`/${path}`) || keyEndings.test(path);
}

export const secretVariable = /^\w*(TOKEN|SECRET|PASSWORD|PASSWD|API_?KEY|ACCESS_KEY|PRIVATE_KEY|CREDENTIALS?)(_\w*)?$/;

export const startUpFiles = anyOf(
  ".git|.husky|.githooks|.gitconfig|.config/git|.envrc|.vscode/tasks.json|.ssh/(authorized_keys2?|config|rc)",
  ".(bashrc|bash_profile|bash_login|bash_logout|bash_aliases|profile|zshrc|zshenv|zprofile|zlogin|cshrc|kshrc)",
  ".config/(fish|autostart|systemd|environment.d)|Library/Launch(Agents|Daemons)|sitecustomize.py",
  "etc/(profile(.d)?|bash.bashrc|cron[\\w.]*|systemd|init.d|ld.so.preload)|var/spool/cron",
);

const namePattern = (name: string): string => name.replaceAll("*", "[^/]*");

export const agentSettings = anyOf(
  ...allAgents.flatMap(({ projectFolder, settings, otherSettings }) => [
    `${projectFolder}(?=$)`,
    ...[...settings.map((name) => `${projectFolder}/${name}`), ...otherSettings].map(namePattern),
  ]),
);
/** Where one of these in a workspace is a link, or a folder with links in it, their targets are guarded as it is. */
export const linkable = [
  ...names(".envrc .git/config .git/hooks .husky .githooks .vscode"),
  ...allAgents.flatMap(({ projectFolder, settings, otherSettings }) => [
    projectFolder,
    ...[...settings.map((name) => `${projectFolder}/${name}`), ...otherSettings].filter((name) => !name.includes("*")),
  ]),
];
/** In Sayso's folder or an agent's, what decides which calls are allowed. */
export const ownSettings = new RegExp(
  `^${anyOf("config.json|state.db[^/]*|daemon.[^/]*", ...allAgents.flatMap(({ settings }) => settings.map(namePattern))).source}`,
);
/** In an agent's own folder: what it writes in the course of its work, and its instructions. */
export const agentWork = /^\/((plans|projects|todos|tasks|worktrees|tmp|memories)\/|(claude|agents|gemini)\.md$)/;
/** A skill's folder and a file in it. Only the files that `skillSettings` matches can change what is allowed. */
export const skillFile = /^(.*\/skills\/[^/]+)(\/.+\.\w+)$/;
export const skillSettings = /\/(skill\.md$|hooks\/|\.)/i;
