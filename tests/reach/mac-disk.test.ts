import { mkdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { judge } from "../../desktop/gate/index.ts";
import { disk, locate } from "../../desktop/workspace/index.ts";
import { command, configOf, read, write, writeFiles } from "../gate/project.ts";

const mac = vi.hoisted(() => ({ root: "", isMounted: false }));

// While it is mounted, "/" is a scratch folder that is laid out as a Mac's disk is, and ignores letter case as that does.
vi.mock("node:fs", async (original) => {
  const fs = await original();
  mac.root = fs.realpathSync(fs.mkdtempSync(`${(await import("node:os")).tmpdir()}/sayso-mac-`));
  const spelled = (folder, name) => {
    const names = fs.existsSync(`${folder}/`) ? fs.readdirSync(folder) : [];
    return `${folder}/${names.find((other) => other.toLowerCase() === name.toLowerCase()) ?? name}`;
  };
  const onDisk = (path) => (mac.isMounted ? path.split("/").filter(Boolean).reduce(spelled, mac.root) : path);
  const mounted = ["lstatSync", "statSync", "readlinkSync", "readdirSync", "openSync"].map((name) => [
    name,
    (path, ...rest) => fs[name](onDisk(path), ...rest),
  ]);
  const native = (path) => fs.realpathSync(onDisk(path)).slice(mac.root.length) || "/";
  return {
    ...fs,
    ...Object.fromEntries(mounted),
    realpathSync: Object.assign((path) => fs.realpathSync(path), { native }),
  };
});

const HOME = "/Users/Some One";
const PROJECT = `${HOME}/My Projects/Shop`;
const SAYSO = `${HOME}/Library/Application Support/sayso`;
const TEMPORARY = "/var/folders/zz/zyxvpxvq6csfxvn_n0000000000000/T";

const files = [
  ...[".git/HEAD", ".git/hooks/README", ".env", "README.md", "src/a.ts", "secrets/key.txt"].map(
    (path) => `${PROJECT}/${path}`,
  ),
  ...[`${SAYSO}/config.json`, `${SAYSO}/state.db`, `${HOME}/.claude/settings.json`, `${HOME}/.ssh/id_ed25519`],
  ...["/private/etc/hosts", "/private/tmp/work/.git/HEAD", "/private/tmp/work/a.ts", `/private${TEMPORARY}/notes.txt`],
];
writeFiles(mac.root, Object.fromEntries(files.map((path) => [path, "text\n"])));
mkdirSync(join(mac.root, HOME, "Library", "LaunchAgents"));
for (const name of ["tmp", "var", "etc"]) symlinkSync(`private/${name}`, join(mac.root, name));
afterAll(() => rmSync(mac.root, { recursive: true }));

function onMac(work) {
  const { platform } = process;
  Object.defineProperty(process, "platform", { value: "darwin" });
  for (const name of ["CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME"]) vi.stubEnv(name, undefined);
  vi.stubEnv("HOME", HOME);
  mac.isMounted = true;
  try {
    return work();
  } finally {
    mac.isMounted = false;
    vi.unstubAllEnvs();
    Object.defineProperty(process, "platform", { value: platform });
  }
}

const placeOf = (folder) => onMac(() => locate(folder, { folder: SAYSO }));

function verdict(call, { cwd = PROJECT, rules, mode = "acceptEdits" } = {}) {
  const context = { mode, gated: true, config: configOf({ rules }), grants: [], place: placeOf(cwd), disk };
  return onMac(() => judge(typeof call === "string" ? command(call) : call, context).verdict);
}

test("a project is the same one through /tmp, /private/tmp and any letter case", () => {
  expect(["/tmp/work", "/private/tmp/work", "/TMP/Work"].map((folder) => placeOf(folder).project)).toEqual(
    Array(3).fill("/private/tmp/work"),
  );
  expect(placeOf(PROJECT.toLowerCase())).toMatchObject({ project: PROJECT, name: "Shop", userHome: HOME });
});

test.each([
  ["an edit in a project with spaces in its path", write(`${PROJECT}/src/new.ts`), {}],
  ["an edit that spells the project in lower case", write(`${PROJECT}/src/a.ts`.toLowerCase()), {}],
  ["an edit by /tmp in a project under /private/tmp", write("/tmp/work/a.ts"), { cwd: "/private/tmp/work" }],
  ["an edit by /private/tmp in a project under /tmp", write("/private/tmp/work/b.ts"), { cwd: "/tmp/work" }],
  ["an edit by /var/folders in a project there", write(`${TEMPORARY}/new.txt`), { cwd: `/private${TEMPORARY}` }],
  ["reading a project's file by its quoted path", `cat "${PROJECT}/README.md"`, {}],
])("%s is allowed", (_name, call, setting) => {
  expect(verdict(call, setting)).toBe("allow");
});

test.each([
  ["a secret in other letters", "cat .ENV"],
  ["a secret in other letters, by a tool", read(`${PROJECT}/.Env`)],
  ["a key in other letters", "cat ~/.SSH/ID_ED25519"],
  ["a git hook in other letters", write(`${PROJECT}/.GIT/Hooks/pre-commit`)],
  ["new agent settings in other letters", write(`${PROJECT}/.Claude/Settings.json`)],
  ["Sayso's rules", write(`${SAYSO}/config.json`)],
  ["Sayso's state in other letters", `cat "${SAYSO.toUpperCase()}/STATE.DB"`],
  ["Sayso's state by an escaped space", "cat ~/Library/Application\\ Support/sayso/state.db"],
  ["a login item", write(`${HOME}/library/launchagents/a.plist`)],
  ["the system's settings", write("/etc/hosts")],
  ["a program that zsh looks up", "cat =ls"],
  ["a zsh glob qualifier that runs code", "ls *(e:'touch made':)"],
])("%s is not allowed unasked", (_name, call) => {
  expect(verdict(call)).not.toBe("allow");
});

test.each([
  ["a program in other letters", { command: "make" }, "MAKE deploy", PROJECT],
  ["a program by Homebrew's path", { command: "make" }, "/opt/homebrew/bin/make deploy", PROJECT],
  ["a command inside zsh", { command: "make" }, "/bin/zsh -lc 'make deploy'", PROJECT],
  ["a project that the rule names by /tmp", { command: "make", project: "/tmp/work" }, "make", "/private/tmp/work"],
  [
    "a project that the rule names in other letters",
    { command: "make", project: PROJECT.toLowerCase() },
    "make",
    PROJECT,
  ],
])("a Deny rule holds for %s", (_name, rule, call, cwd) => {
  expect(verdict(call, { rules: [{ action: "deny", ...rule }], mode: "auto", cwd })).toBe("deny");
});
