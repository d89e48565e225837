import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { expect, test } from "vitest";
import { startDesktop } from "../../support/desktop.ts";
import { pairPhone } from "../../support/phone.ts";
import { root, testBin } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";
import { attachClaude, attachUnchecked, startClaude } from "./launch.ts";
import { startModel } from "./model.ts";
import { resumed } from "./stage.ts";

const SETTINGS = '{\r\n  // mine\r\n  "permissions": {"deny": ["Bash(curl:*)"]},\r\n  "hooks": {"Stop": []}\r\n}';

const modFile = (sandbox) => join(sandbox.env.CLAUDE_CONFIG_DIR, "skills", "sayso", "hooks", "register.js");

function put(path, text, mode = 0o644) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, { mode });
}

function contents(folder) {
  const read = (path) => statSync(path).isFile() && readFileSync(path, "utf8");
  return Object.fromEntries(readdirSync(folder, { recursive: true }).map((name) => [name, read(join(folder, name))]));
}

/** With only Claude Code on the PATH, since doctor starts every agent that it finds. */
async function doctor(sandbox) {
  if (!existsSync(join(sandbox.bin, "claude"))) symlinkSync(join(testBin, "claude"), join(sandbox.bin, "claude"));
  return (await sandbox.sayso(["doctor"], { env: { PATH: sandbox.bin } })).stdout;
}

test("attach changes none of the user's files, can be run twice, and detach leaves all as it was", async () => {
  const sandbox = scratch();
  const folder = sandbox.env.CLAUDE_CONFIG_DIR;
  put(join(folder, "settings.json"), SETTINGS);
  const before = contents(folder);
  await attachClaude(sandbox);
  const attached = contents(folder);
  expect(attached).toMatchObject(before);
  await attachUnchecked(sandbox);
  expect(contents(folder)).toEqual(attached);
  for (const words of ["is detached", "was not attached"]) {
    expect((await sandbox.sayso(["detach", "claude"])).stdout).toContain(words);
    expect(contents(folder)).toEqual(before);
  }
});

test.each(["SKILL.md", "hooks/hooks.json"])("the user's own skills/sayso/%s is left alone", async (file) => {
  const sandbox = scratch();
  const folder = join(sandbox.env.CLAUDE_CONFIG_DIR, "skills");
  put(join(folder, "sayso", file), "Mine");
  const before = contents(folder);
  await expect(attachUnchecked(sandbox)).rejects.toThrow("holds a skill of yours");
  await sandbox.sayso(["detach", "claude"]);
  expect(contents(folder)).toEqual(before);
});

test.each([
  ["is too old", "2.1.332", /2\.1\.332 is too old.*claude update/s],
  ["refuses the mod", "2.1.400", /2\.1\.400 cannot load Sayso's mod \(error: no such event\).*claude update/s],
])("attach and doctor say so when Claude Code %s", async (_, version, words) => {
  const sandbox = scratch();
  await attachUnchecked(sandbox);
  const script = `[ "$1" = --version ] && echo "${version} (Claude Code)" && exit; echo "error: no such event"; exit 1`;
  put(join(sandbox.bin, "claude"), `#!/bin/sh\n${script}\n`, 0o755);
  expect(await doctor(sandbox)).toMatch(words);
  await sandbox.sayso(["detach", "claude"]);
  await expect(attachClaude(sandbox)).rejects.toThrow(words);
  expect(existsSync(modFile(sandbox))).toBe(false);
});

test("doctor names a setting that turns the mod off, and a mod that is damaged", async () => {
  const sandbox = scratch();
  await attachUnchecked(sandbox);
  expect(await doctor(sandbox)).not.toContain("sayso attach claude");
  put(join(sandbox.project, ".claude", "settings.json"), '\uFEFF{"disableAllHooks": true,}');
  rmSync(modFile(sandbox));
  expect(await doctor(sandbox)).toMatch(
    /sayso attach claude.*"disableAllHooks" in \S+project\/\.claude\/settings\.json/s,
  );
});

test("the daemon renews a mod that an older Sayso installed, and attaches nothing by itself", async () => {
  const sandbox = scratch();
  const desktop = await startDesktop(sandbox);
  await desktop.kill();
  expect(contents(sandbox.env.CLAUDE_CONFIG_DIR)).toEqual({});
  await attachUnchecked(sandbox);
  const current = readFileSync(modFile(sandbox), "utf8");
  writeFileSync(modFile(sandbox), "export function register() {}");
  await desktop.start();
  await expect.poll(() => readFileSync(modFile(sandbox), "utf8") === current).toBe(true);
});

test("approvals work under paths with spaces, after the Sayso and the Node that attached are gone", async () => {
  const sandbox = scratch();
  const spaced = (...names) => join(sandbox.folder, "my apps", ...names);
  Object.assign(sandbox.env, { CLAUDE_CONFIG_DIR: spaced("claude config"), SAYSO_HOME: spaced("sayso home") });
  sandbox.env.PATH = spaced("bin") + delimiter + sandbox.env.PATH;
  cpSync(join(root, "dist"), spaced("old", "dist"), { recursive: true });
  cpSync(join(root, "package.json"), spaced("old", "package.json"));
  cpSync(process.execPath, spaced("old", "node"));
  mkdirSync(spaced("bin"));
  symlinkSync(realpathSync(join(testBin, "claude")), spaced("bin", "claude"));
  const attach = sandbox.spawn(spaced("old", "node"), [spaced("old", "dist", "sayso.js"), "attach", "claude"]);
  expect(await attach.exited).toMatchObject({ code: 0 });
  rmSync(spaced("old"), { recursive: true });

  const model = await startModel(sandbox);
  const claude = await startClaude(sandbox, model);
  const call = model.call("Bash", { command: "touch spaced" });
  await claude.begin(call);
  await claude.shows("Do you want to proceed?");
  const phone = await pairPhone(await startDesktop(sandbox));
  const card = await phone.card("touch spaced");
  await phone.answer(card, "allow");
  expect(await phone.outcome(card)).toMatchObject(resumed("allowed"));
  expect((await model.result(call)).isError).toBe(false);
});

test("the mode and the settings are the same after attach, pair, 20 reconnects and detach", async () => {
  const sandbox = scratch();
  const settings = join(sandbox.env.CLAUDE_CONFIG_DIR, "settings.json");
  const model = await startModel(sandbox);
  put(settings, '{"permissions": {"deny": ["Bash(curl:*)"]}}');
  await (await startClaude(sandbox, model)).close();
  const before = readFileSync(settings, "utf8");

  await attachUnchecked(sandbox);
  const phone = await pairPhone(await startDesktop(sandbox));
  const claude = await startClaude(sandbox, model, { mode: "acceptEdits" });
  await claude.begin(model.call("Bash", { command: "make" }));
  const card = await phone.card("make");
  for (let count = 0; count < 20; count++) {
    phone.reach = "connecting";
    phone.open();
    await phone.until(() => phone.reach === "online");
  }
  await phone.answer(card, "allow");
  expect(await phone.outcome(card)).toMatchObject(resumed("allowed"));
  await sandbox.sayso(["detach", "claude"]);
  await claude.idle();
  expect([await claude.mode(), readFileSync(settings, "utf8")]).toEqual(["acceptEdits", before]);
});
