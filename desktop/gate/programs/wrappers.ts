import { names, table } from "./table.ts";

/** A program that runs another. Lists of options are written with spaces between them. */
export interface Wrapper {
  valued?: string;
  /** Operands of its own that come before the command: a duration, a host, an image. */
  skip?: number;
  /** What such an operand looks like, where it can be left out. */
  skipIf?: RegExp;
  /** What follows is a subcommand of the same program, as in `yarn workspace web add react`. */
  takesSubcommand?: boolean;
  /** Its command may only be the name of a script in package.json. */
  takesScriptName?: boolean;
  /** A command with a space or an operator in its first word is a shell script. */
  takesCommandLine?: boolean;
  /** It runs the command as another user. */
  elevates?: boolean;
  /** A runner adds nothing that could change what runs, so a call through it is still plain. */
  runner?: boolean;
  /** A runner that changes nothing of what its command does, so the command's own family covers it. */
  transparent?: boolean;
  /** It joins its command's words and hands them to a shell, which matters only if one has a special character. */
  rejoins?: boolean;
  /** Options whose value is a shell script. */
  script?: string;
  /** With one of these options, the command is a shell script. `true`: always, with its words joined. */
  shell?: string | true;
  /** Options whose value is code in another language. */
  code?: string;
  /** The option whose value is the program, as in `python -m`. */
  module?: string;
  /** With no command, it runs its input as this, unless it has one of the `noCommand` options. */
  input?: "shell" | "code";
  /** Options with which it runs its input after its command. */
  interactive?: string;
  /** Options with which it runs no command. */
  noCommand?: string;
  /** Options with which it runs a command if it is given one, but never its input. */
  noInput?: string;
  /** The command follows one of these words, and ends at `;` or `+`. With these, it has no other. */
  after?: string;
  /** It adds words of its own to the command, and the options that name a placeholder for them. */
  placeholders?: string;
  /** It takes `NAME=value` before the command. */
  assignments?: boolean;
  /** Each operand is a script of its own, or `name=script`. */
  separate?: "plain" | "named";
  /** Its command is a file of code, not a program on the PATH. */
  takesFile?: boolean;
  /** The command runs on another machine or in a container, so its paths are not ours. */
  remote?: boolean;
  /** Whether it downloads the program. */
  fetches?: "always" | "ifMissing";
}

const helpOptions = "--version --help";
const shell: Wrapper = {
  valued: "-o -O --rcfile --init-file",
  shell: "-c",
  input: "shell",
  takesFile: true,
  runner: true,
  noCommand: helpOptions,
};

function interpreter(code: string, valued = "", noCommand = ""): Wrapper {
  return { code, valued, input: "code", takesFile: true, runner: true, noCommand: `${helpOptions} ${noCommand}` };
}

const npx: Wrapper = {
  runner: true,
  takesCommandLine: true,
  valued: "-p --package -w --workspace --prefix --registry --loglevel --cache",
  script: "-c --call",
  fetches: "ifMissing",
};

const uv = `--with --with-requirements --with-editable --from --spec -p --python --package --extra --group --env-file
  --index --index-url --extra-index-url --default-index --only-group --no-group --no-extra --directory --project`;

const scriptRunner: Wrapper = { runner: true, takesScriptName: true };
const transparent: Wrapper = { runner: true, transparent: true };

export const wrappers = table<Wrapper>({
  "sh|bash|zsh|dash|ksh|ash|mksh|fish|csh|tcsh": shell,
  source: { input: "shell", takesFile: true, runner: true },
  eval: { shell: true },
  trap: { shell: true, separate: "plain" },
  alias: { shell: true, separate: "named" },
  env: { valued: "-u --unset -C --chdir -P -a --argv0", script: "-S --split-string", assignments: true },
  "cross-env": { assignments: true },
  command: { noCommand: "-v -V" },
  "-|builtin|nohup|setsid|busybox|toybox|unbuffer|chronic|noglob|nocorrect|fakeroot|torsocks|firejail|valgrind": {},
  "proxychains|proxychains4|catchsegv|rlwrap|winpty|dbus-run-session|eatmydata|systemd-inhibit|entr|arch": {},
  exec: { valued: "-a" },
  time: { valued: "-f --format -o --output" },
  timeout: { ...transparent, valued: "-s --signal -k --kill-after", skip: 1 },
  nice: { ...transparent, valued: "-n --adjustment" },
  rtk: { ...transparent, takesScriptName: true },
  "rtk proxy": { ...transparent, takesCommandLine: true },
  "rtk test|err|summary|run": { ...transparent, rejoins: true, script: "-c --command" },
  "ccache|sccache|bear|nocache|gamemoderun|with-contenv|tini|dumb-init|daemonize|ssh-agent|sandbox-exec|bwrap": {},
  "infisical|devbox|flox|teller|chamber|envchain|summon run|exec|activate": { after: "--", script: "-c --command" },
  ionice: { valued: "-c --class -n --classdata" },
  stdbuf: { valued: "-i -o -e --input --output --error" },
  caffeinate: { valued: "-t -w" },
  "repeat|taskset|chrt|faketime|setarch": { skip: 1 },
  chroot: { valued: "--userspec --groups", skip: 1 },
  flock: { valued: "-w --timeout -E", script: "-c --command", skip: 1 },
  "strace|ltrace": { valued: "-e -o -p -s -u -E -P" },
  "unshare|nsenter|prlimit|setpriv|systemd-run|numactl": { valued: "-t --target --unit --property" },
  "xvfb-run": { valued: "-n -s --server-args -f -e" },
  sshpass: { valued: "-p -f -d" },
  script: { script: "-c --command", skip: 1 },
  watch: { valued: "-n --interval", shell: true },
  watchexec: { valued: "-e --exts -w --watch -i --ignore", shell: true },
  "hyperfine|concurrently": { valued: "-w --warmup -r --runs -n --names", shell: true, separate: "plain" },
  nodemon: { valued: "-w --watch -e --ext", script: "-x --exec", runner: true },
  screen: { valued: "-S -c" },
  "tmux new|new-session|new-window|neww|split-window|run-shell|send-keys|send": { valued: "-s -t -n -c", shell: true },
  xargs: {
    valued: "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s --max-chars",
    placeholders: "-I -J --replace",
  },
  parallel: { valued: "-j --jobs -n -a -I", placeholders: "-I", shell: true },
  find: { after: "-exec -execdir -ok -okdir", placeholders: "" },
  fd: { after: "-x --exec -X --exec-batch", placeholders: "" },
  "sudo|doas|pkexec|run0": {
    valued: "-u --user -g --group -C -D --chdir -h --host -p --prompt -R -r --role -t --type -T -U",
    elevates: true,
    assignments: true,
    runner: true,
    input: "shell",
    noCommand: `${helpOptions} -l -v`,
  },
  "gosu|su-exec": { skip: 1, elevates: true },
  "su|runuser|sg": { valued: "-s --shell -g -u", script: "-c --command", input: "shell" },
  ssh: { valued: "-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -R -S -W -w", skip: 1, shell: true, remote: true },
  "docker|podman run|exec": { skip: 1, runner: true, remote: true },
  "docker|podman compose|container run|exec": { skip: 1, runner: true, remote: true },
  "kubectl|oc exec|run": { after: "--", runner: true, remote: true },
  "git rebase|difftool": { script: "-x --exec --extcmd", after: "", runner: true },
  "git bisect run": {},
  "git submodule foreach": { shell: true },
  "sayso run|acp": { valued: "--timeout" },
  "direnv exec": { skip: 1 },
  "mise exec|x": { after: "--", script: "-c --command", runner: true },
  "nvm exec": { runner: true, skip: 1, skipIf: /^(v?\d|lts\/|(node|default|stable|system)$)/ },
  "volta run": { runner: true, valued: "--node --npm --pnpm --yarn --env" },
  "fnm exec": { runner: true, valued: "--using" },
  "aws-vault exec": { after: "--" },
  "op|doppler run": { after: "--" },
  dotenv: { valued: "-e -f -v -c --file", skip: 1, skipIf: /^run$/ },
  dotenvx: { after: "--" },
  "nix-shell": { script: "--run --command", after: "" },
  "nix develop|shell": { after: "-c --command" },

  "npx|bunx": npx,
  "npm exec": npx,
  "bun x": npx,
  "pnpm|yarn|bun exec": { runner: true, shell: "-c --shell-mode", takesCommandLine: true },
  "pnpm|yarn": scriptRunner,
  "yarn run": scriptRunner,
  bun: { ...scriptRunner, code: "-e --eval -p --print", input: "code", noCommand: `${helpOptions} -v --revision` },
  "bun run": { ...scriptRunner, input: "code", noInput: helpOptions },
  "yarn workspace": { runner: true, takesSubcommand: true, skip: 1 },
  "yarn workspaces": { runner: true, takesSubcommand: true, skip: 1, skipIf: /^foreach$/ },
  "pnpm recursive|multi|m": { runner: true, takesSubcommand: true },
  "pnpm|yarn dlx": { ...npx, fetches: "always" },
  pnpx: { ...npx, fetches: "always" },
  uvx: { runner: true, valued: uv, fetches: "always" },
  "uv tool run": { runner: true, valued: uv, fetches: "always" },
  "pipx run": { runner: true, valued: uv, fetches: "always" },
  "uv run": { runner: true, valued: uv, module: "-m", input: "code", noCommand: helpOptions },
  "poetry|pipenv|pdm|hatch|rye|pixi run": { runner: true },
  "conda|mamba|micromamba run": { runner: true, valued: "-n --name -p --prefix" },
  "bundle|rbenv|pyenv|asdf|composer|stack|cabal|opam exec": { runner: true },
  "rustup run": { runner: true, skip: 1 },
  "coverage run": { runner: true, module: "-m", valued: "--source --rcfile --omit --include" },
  "corepack|xcrun|nyc|c8": { runner: true },

  "node|tsx|ts-node": interpreter(
    "-e --eval -p --print",
    "-r --require --import --loader --experimental-loader --env-file -C --conditions --test-name-pattern --run",
    "-v --test --run",
  ),
  "python|ipython": { ...interpreter("-c", "-W -X", "-V"), module: "-m", interactive: "-i" },
  ruby: { ...interpreter("-e", "-I -r -C"), noInput: "-v" },
  perl: interpreter("-e -E", "-I", "-v"),
  php: interpreter("-r -B -R -E", "-d -c -S -t", "-v -S -m -i"),
  "lua|luajit|rscript|julia|elixir|groovy|osascript|racket": { ...interpreter("-e -E --eval"), noInput: "-v" },
  "expect|tclsh|guile": interpreter("-c"),
  "powershell|pwsh": interpreter("-c -Command -command -e -ec -enc -EncodedCommand", "-ExecutionPolicy"),
});

/** `pnpm X` runs a script or else any program named X, except in the calls that match these patterns. */
export const builtInSubcommands = [
  "pnpm|yarn|bun install|add|remove|update|up|upgrade|link|unlink|import|rebuild|prune|fetch|dedupe|patch|audit|list|ls",
  "pnpm|yarn|bun outdated|why|info|view|init|create|publish|pack|version|config|set|store|cache|global|help|test|start",
  "pnpm run|run-script|deploy",
  "bun build|pm|repl",
  "yarn npm|plugin",
  "rtk read|smart|json|log|deps|env|gain|discover|init|config",
  "yarn|bun run test",
  "pnpm|yarn|bun watch|export ;",
  "yarn|bun run watch|export ;",
];

/**
 * `npx` finds these in the project in all but a fresh clone, so a missing one raises no flag. A tool whose package has
 * another name, as `biome` and `ng` do, is not here: `npx` would fetch a stranger's code.
 */
export const everydayTools = names(`tsc tsx ts-node eslint prettier vitest jest mocha ava playwright cypress vite
  next nuxt astro webpack rollup esbuild tsup turbo nx prisma tailwindcss stylelint vue-tsc svelte-check expo
  storybook knip drizzle-kit nyc c8 oxlint lint-staged`);
