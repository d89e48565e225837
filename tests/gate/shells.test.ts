import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { specialVariables } from "../../desktop/gate/programs/plain.ts";
import { readCommand } from "../../desktop/gate/shell/script.ts";
import { Sandbox } from "../support/sandbox.ts";
import { gateIn, writeFiles } from "./project.ts";

// SAYSO_FUZZ=20 tries twenty times as many commands, and SAYSO_SEED others.
const scale = Number(process.env.SAYSO_FUZZ ?? 1);
const seed = Number(process.env.SAYSO_SEED ?? 1);

const sandbox = new Sandbox();
afterAll(() => sandbox.close());
const log = join(sandbox.folder, "log");
const standIns = join(sandbox.folder, "stand-ins");
const prelude = join(sandbox.folder, "prelude");

// Each stand-in records its folder and words in one write. Nothing else is on the PATH but the real wrappers.
const record = (name) => `printf %s "$(printf '%s\\037' "$PWD" "${name}" "$@")\x1e" >> '${log}'`;
mkdirSync(standIns);
for (const name of ["ls", "git", "npm", "rg", "marker"]) {
  writeFileSync(join(standIns, name), `#!/bin/sh\n${record(name)}\n[ "$1" != fail ]\n`, { mode: 0o755 });
}
for (const name of ["cat", "sh", "bash", "zsh", "env", "xargs", "find", "timeout", "nice", "nohup"]) {
  symlinkSync(
    spawnSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8", env: sandbox.env }).stdout.trim(),
    join(standIns, name),
  );
}
writeFileSync(prelude, `command_not_found_handle() { name=$1; shift; ${record("$name")}; }\n`);
const zshHandler = `command_not_found_handler() { local name=$1; shift; ${record("$name")}; }\n`;
writeFiles(sandbox.folder, { "zsh/.zshenv": zshHandler });
writeFiles(sandbox.project, { "a.ts": "", "src/b.ts": "", "src/deep/c.ts": "" });
const gate = gateIn(sandbox);

function runIn(shell, line) {
  writeFileSync(log, "");
  const env = {
    PATH: standIns,
    HOME: sandbox.home,
    BASH_ENV: prelude,
    ZDOTDIR: join(sandbox.folder, "zsh"),
    LANG: "C.UTF-8",
    M: "marker",
    G: "git",
    P: "push",
  };
  spawnSync(join(standIns, shell), [...(shell === "bash" ? ["--norc"] : []), "-c", line], {
    cwd: sandbox.project,
    env,
    input: "",
    // A job in the background can outlive its shell and redirect its output. It keeps the last pipe, which is waited for.
    stdio: Array(8).fill("pipe"),
    timeout: 20_000,
  });
  const records = readFileSync(log, "utf8").split("\x1e").slice(0, -1);
  return records.map((each) => each.split("\x1f").slice(0, -1)).map(([folder, ...words]) => ({ folder, words }));
}

const pick = (...choices) => fc.constantFrom(...choices);
const single = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** What breaks parsers. No piece begins with a slash or climbs twice, so no redirection can leave the sandbox. */
const noise = pick(
  ...["'", '"', "\\", "\\\n", "\n", " ", "\t", "#", " #", ";", "&", "|", "(", ")", "{", "}", "{ ", " }", "[", "]", "!"],
  ...[
    "$",
    "$(",
    "`",
    "${",
    "$'",
    '$"',
    "$((",
    "))",
    "$[",
    "<(",
    "<<",
    "<<<",
    "<",
    ">",
    "=",
    ",",
    "*",
    "?",
    "\r",
    "\\'",
  ],
  ...["<<EOF\n", "<<'EOF'\n", "<<-EOF\n", "\nEOF\n", "\n\tEOF\n", "\nEOF", "EOF", "\\x3b", "$M", "marker", " marker "],
  ...["; marker", "$(marker)", "`marker`", "\nmarker\n", "''", '""', "2>&1", ">&", "-", "a", "\\\\", "\u00a0"],
);

/** Text with up to three pieces of noise dropped into it, anywhere but inside a path. */
function noisy(text) {
  return fc.tuple(text, fc.array(fc.tuple(fc.nat(), noise), { maxLength: 3 })).map(([clean, insertions]) => {
    const atoms = clean.match(/\/dev\/null |\w*\/|./gs) ?? [];
    for (const [at, piece] of insertions) atoms.splice(at % (atoms.length + 1), 0, piece);
    return atoms.join("");
  });
}

function lists(simple) {
  const shapes = [
    (a) => a,
    (a) => a,
    (a) => `(${a})`,
    (a) => `{ ${a}; }`,
    (a) => `if ${a}; then ls; fi`,
    (a) => `! ${a}`,
    (a) => `for v in a.ts fail; do ${a} $v; done`,
    (a) => `v=a.ts; ${a} "$v"`,
    (a) => `v=src && ${a} $v/b.ts`,
    (a) => `v="$(${a})"; echo "$v"`,
  ];
  const piece = fc.tuple(pick(" && ", " || ", "; ", "\n", " | ", " & "), pick(...shapes), simple);
  return fc
    .array(piece, { minLength: 1, maxLength: 3 })
    .map((pieces) => pieces.map(([joint, shape, text], index) => (index ? joint : "") + shape(text)).join(""));
}

const argument = pick(
  ...[
    "a.ts",
    "fail",
    "src",
    "*.ts",
    "'a b'",
    '"a;b"',
    "a\\ b",
    "$'a\\tb'",
    "'$(marker)'",
    '"\\$M"',
    "2>&1",
    ">/dev/null ",
  ],
  ...[
    "\"$(cat <<'EOF'\nsay $(marker)\nEOF\n)\"",
    "<<'EOF'\n$(marker)\nEOF\nls",
    "<<< a",
    "# marker",
    "a{b}",
    "'`marker`'",
  ],
);
const program = pick(
  "ls",
  "npm test",
  "git log",
  "rg a",
  "CI=1 npm test",
  "'npm' test",
  "cd src",
  "cd missing",
  "echo",
);
const harmless = fc
  .tuple(program, fc.array(argument, { maxLength: 2 }))
  .map(([name, rest]) => [name, ...rest].join(" "));

function sample(arbitrary, count) {
  return new Set(fc.sample(arbitrary, { numRuns: count * scale, seed }));
}

function isSeen({ words }, launches) {
  // A glob stands for any number of words, so only those before the first are compared.
  return launches.some((launch) => {
    const glob = launch.words.findIndex((word) => word.glob);
    const known = launch.words.slice(0, glob < 0 ? undefined : glob).map(({ text }) => text);
    return JSON.stringify(known) === JSON.stringify(glob < 0 ? words : words.slice(0, glob));
  });
}

test.each([
  ["bash", "default", [{ action: "allow", command: "npm test" }]],
  ["bash", "auto", []],
  ["zsh", "auto", []],
])(
  "under %s in %s mode, what is allowed unasked runs only the programs and words that the gate saw",
  (shell, mode, rules) => {
    const { config } = gate.context({ rules });
    const files = () => readdirSync(sandbox.home, { recursive: true }).sort();
    const before = files();
    const allowed = [...sample(noisy(lists(harmless)), 500)].filter(
      (line) => gate.verdict(line, { mode, config }) === "allow",
    );
    const wrong = allowed.filter((line) => {
      const launches = readCommand(line).flatMap((part) => part.launches);
      const strays = (run) => !isSeen(run, launches) || !run.folder.startsWith(sandbox.project);
      return runIn(shell, line).some(strays);
    });
    expect(wrong).toEqual([]);
    expect(files()).toEqual(before);
    expect(allowed.length).toBeGreaterThan(70);
  },
  600_000,
);

test("what is allowed unasked runs no other program under the system's sh either", () => {
  const { config } = gate.context({ rules: [{ action: "allow", command: "npm test" }] });
  const dialects = fc.tuple(
    harmless,
    pick("&>/dev/null ", "$'\\''", "$'\\'; marker; echo '\\'", "|&"),
    pick("", "marker", "ls"),
  );
  const lines = sample(
    fc.oneof(
      noisy(lists(harmless)),
      dialects.map((pieces) => pieces.join(" ")),
    ),
    600,
  );
  const allowed = [...lines].filter((line) => gate.verdict(line, { config }) === "allow");
  expect(allowed.filter((line) => runIn("sh", line).some(({ words }) => words[0] === "marker"))).toEqual([]);
  expect(allowed.length).toBeGreaterThan(100);
}, 600_000);

test.each([
  ["bash", "compgen -v"],
  ["zsh", "typeset +"],
])("no variable that %s itself defines counts as an ordinary one", (shell, listing) => {
  const { stdout } = spawnSync(join(standIns, shell), [shell === "bash" ? "--norc" : "-f", "-c", listing], {
    env: { HOME: sandbox.home },
    encoding: "utf8",
  });
  const defined = stdout.match(/\b[a-z]\w*$/gim);
  expect(defined.length).toBeGreaterThan(20);
  expect(defined.filter((name) => !specialVariables.test(name))).toEqual([]);
});

const wrappings = pick(
  ...["env", "env A=1", "env -u A", "nice -n 1", "timeout 9", "nohup", "command", "time", "xargs", "A=1", "eval"].map(
    (wrapper) => (text) => `${wrapper} ${text}`,
  ),
  ...["sh -c", "bash -ec", "eval", "env -S", "xargs sh -c"].map((wrapper) => (text) => `${wrapper} ${single(text)}`),
  (text) => `echo ${single(text)} | sh`,
  (text) => `trap ${single(text)} EXIT`,
  (text) => `echo "$(${text})"`,
  (text) => `bash <<'EOF'\n${text}\nEOF\nls`,
  (text) => `find . -maxdepth 0 -exec ${text} ';'`,
  (text) => `f() { ${text}; }; f`,
  (text) => `P=log; ${text}`,
  (text) => `(P=log); ${text}`,
  (text) => `ls fail && P=log; ${text}`,
  (text) => `for P in log push; do ${text}; done`,
  (text) => `P=log; for i in $(echo 1 2); do ${text}; P=push; done`,
);
const gitCall = fc
  .tuple(
    pick("git", "'git'", "g\\it", "$G"),
    pick("", "-C . ", "--no-pager "),
    pick("push", "pu''sh", "$P", "log", "log", "log push"),
  )
  .map(([name, options, subcommand]) => `${name} ${options}${subcommand}`);
const wrapped = fc
  .tuple(gitCall, fc.array(wrappings, { maxLength: 3 }))
  .map(([text, wraps]) => wraps.reduce((inner, wrap) => wrap(inner), text));

test.each(["bash", "zsh"])(
  "under %s in bypass, nothing that is allowed unasked runs what a Deny rule names",
  (shell) => {
    const { config } = gate.context({ rules: [{ action: "deny", command: "git push" }] });
    const pushes = (line) =>
      runIn(shell, line).some(
        ({ words }) =>
          /^git (-C \. |--no-pager )*push( |$)/.test(words.join(" ")) && words[0] === "git" && words.includes("push"),
      );
    const lines = [...sample(noisy(wrapped), 500)];
    const allowed = lines.filter((line) => gate.verdict(line, { mode: "bypassPermissions", config }) === "allow");
    expect(allowed.filter(pushes)).toEqual([]);
    expect(allowed.length).toBeGreaterThan(50);
    // The stand-ins do notice a push, so the check above could fail.
    expect(lines.slice(0, 50).some(pushes)).toBe(true);
  },
  600_000,
);
