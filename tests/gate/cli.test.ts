import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../support/scratch.ts";
import { plantProject, writeFiles } from "./project.ts";

test("a rule is added, listed, obeyed and removed with no daemon", async () => {
  const sandbox = scratch();
  const verdict = async (...words) => (await sandbox.json("check", "--command", "npm test", ...words)).verdict;
  await sandbox.sayso(["rules", "add", "allow", "--command", "npm test", "--in-plan", "--project"]);
  await sandbox.sayso(["rules", "add", "deny", "--tool", "mcp__db__*"]);
  expect((await sandbox.json("rules")).rules).toEqual([
    { number: 1, action: "allow", command: "npm test", project: sandbox.project, inPlan: true },
    { number: 2, action: "deny", tool: "mcp__db__*" },
  ]);
  expect(await verdict("--mode", "plan")).toBe("allow");
  expect((await sandbox.sayso(["check", "--command", "npm test"], { cwd: sandbox.folder })).stdout).toMatch(/^ask/);
  expect((await sandbox.json("check", "--tool", "mcp__db__drop")).verdict).toBe("deny");

  expect((await sandbox.sayso(["rules", "remove", "deny", "--tool", "mcp__db__*"])).stdout).toContain("Removed");
  await sandbox.sayso(["rules", "remove", "--command", "npm test"]);
  expect(await verdict()).toBe("ask");
  await sandbox.sayso(["rules", "add", "ask", "--command", "make"]);
  await sandbox.sayso(["rules", "remove", "1"]);
  expect((await sandbox.json("rules")).rules).toEqual([]);
});

test("adding a Deny rule names the agents under which it cannot hold for every call", async () => {
  const add = async (action) => (await scratch().sayso(["rules", "add", action, "--command", "git push"])).stdout;
  expect(await add("deny")).toMatch(/Gemini CLI.*ACP agents/s);
  expect(await add("allow")).not.toContain("ACP");
});

test.each([
  ["xargs rm", true],
  ["sh -c", true],
  ["node -e", true],
  ["deno", false],
  ["python", false],
  ["npm test", false],
])("adding an Allow rule on %s warns that it can allow nothing: %s", async (prefix, warns) => {
  const { stdout } = await scratch().sayso(["rules", "add", "allow", "--command", prefix]);
  expect(stdout.includes("will allow nothing")).toBe(warns);
});

test("a stricter rule is said to win only if it applies in the same project", async () => {
  const sandbox = scratch();
  const add = async (action, ...more) =>
    (await sandbox.sayso(["rules", "add", action, "--command", "make", ...more])).stdout;
  await add("deny", "--project");
  expect(await add("allow", "--project", sandbox.home)).not.toContain("stricter");
  expect(await add("allow", "--project")).toContain("stricter");
  expect(await add("allow")).toContain("stricter");
});

test.each([
  ["XDG_CONFIG_HOME", "opencode/plugins/sayso.js"],
  ["OPENCODE_CONFIG_DIR", "plugins/a.js"],
  ["GEMINI_CLI_HOME", ".gemini/settings.json"],
])("settings that %s moves are for the desk alone", async (variable, file) => {
  const sandbox = scratch();
  const folder = join(sandbox.home, "moved");
  const words = ["check", "--json", "--command", `touch ${folder}/${file}`];
  const { stdout } = await sandbox.sayso(words, { env: { [variable]: folder } });
  expect(JSON.parse(stdout).deskOnly).toContain("only at the desk");
});

test("rules that are added at the same moment are all kept", async () => {
  const sandbox = scratch();
  const prefixes = ["a", "b", "c", "d", "e", "f"];
  await Promise.all(prefixes.map((prefix) => sandbox.sayso(["rules", "add", "deny", "--command", prefix])));
  expect((await sandbox.json("rules")).rules.map(({ command }) => command).sort()).toEqual(prefixes);
});

test("check says which part got which verdict, and what a delete would hit, as plain text", async () => {
  const sandbox = scratch();
  plantProject(sandbox);
  const { code, stdout } = await sandbox.sayso(["check", "--command", "git status && rm -rf uploads; ls '\u001b[2J'"]);
  expect(code).toBe(0);
  expect(stdout).toMatch(/allow +git status\n.*only reads[\s\S]*ask +rm -rf uploads\n.*Deletes files/);
  expect(stdout).toMatch(/Deletes 1 file\n.*Git does not have it.\n +uploads\/photo.png/);
  expect(stdout).not.toContain("\u001b");
});

test("a broken config.json allows nothing, is named by its line, and is never overwritten", async () => {
  const sandbox = scratch();
  const text = '{\n  "mode": "auto"\n  "rules": []\n}';
  writeFiles(sandbox.env.SAYSO_HOME, { "config.json": text });
  const checked = await sandbox.json("check", "--mode", "bypassPermissions", "--command", "ls");
  expect(checked).toMatchObject({ verdict: "ask", reason: expect.stringContaining("line 3") });
  for (const words of [[], ["add", "allow", "--command", "ls"], ["remove", "1"]]) {
    expect(await sandbox.sayso(["rules", ...words])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("line 3"),
    });
  }
  expect(readFileSync(join(sandbox.env.SAYSO_HOME, "config.json"), "utf8")).toBe(text);
});

test.each([
  [["rules", "add", "deny"], /Say which --command or --tool/],
  [["rules", "add", "deny", "--command", "git push *"], /takes no \*/],
  [["rules", "add", "deny", "--command", "git", "push"], /in quotes/],
  [["rules", "add", "deny", "--command", "a", "--project", "missing"], /missing is not a folder/],
  [["rules", "remove", "7"], /no rule numbered 7/],
  [["check"], /Say what to check/],
  [["check", "--command", "git", "push"], /in quotes/],
])("sayso %j says what is wrong", async (words, message) => {
  expect(await scratch().sayso(words)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
});
