import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { cli, root, Sandbox } from "../support/sandbox.ts";
import { startTerminal } from "../support/terminal.ts";

const sandbox = new Sandbox();
afterAll(() => sandbox.close());

const commands = readdirSync(join(root, "desktop", "cli", "commands")).map((file) => file.replace(".ts", ""));
const page = (name) => readFileSync(join(root, "docs", name), "utf8");
const manual = page("commands.md");
const listing = sandbox.sayso(["--help"]);

const pages = readdirSync(join(root, "docs"), { recursive: true }).filter((name) => name.endsWith(".md"));
const allPages = pages.map(page).join("\n");

test.each(commands)("%s is listed, has an example, and is in the manual with all its options", async (name) => {
  const [all, own] = await Promise.all([listing, sandbox.sayso(["help", name])]);
  expect(all.stdout).toMatch(new RegExp(`^  ${name} .* {2}\\w`, "m"));
  expect(own).toMatchObject({ code: 0, stdout: expect.stringMatching(`Examples?:\\n[\\s\\S]*sayso ${name}`) });
  expect(manual).toContain(`sayso ${name}`);
  const options = own.stdout.match(/(?<=^ {2}(-\w, )?)--[\w-]+/gm);
  expect(options.filter((option) => !new RegExp(`${option}(?![\\w-])`).test(allPages))).toEqual([]);
});

writeFileSync(join(sandbox.project, "wide.md"), Buffer.from("\uFEFF# Plan", "utf16le"));
writeFileSync(join(sandbox.project, "latin.md"), "# Café", "latin1");

test.each([
  ["stauts", /Did you mean status/],
  ["devices remvoe Phone", /unknown command 'remvoe Phone'.*one of: list, remove, keep, test/],
  ["stop", /Ctrl\+C.*sayso service remove/],
  ["attach", /missing required argument[\s\S]*For example: sayso attach claude/],
  ["start --port seven", /whole number from 1 to 65535/],
  ["start --tunnel ngrok", /one of: tailscale, cloudflared/],
  ["start --tunnel tailscale --relay relay.example.com", /cannot be used with --relay/],
  ["start --relay https://", /not a web address/],
  ["pair --may all", /one of: view, once, session, always/],
  ["attach gemini", /claude, codex, opencode[\s\S]*sayso acp/],
  ["run", /missing required argument/],
  ["run --timeout soon -- ls", /such as 90/],
  ["run --timeout 0 -- ls", /above 0/],
  ["run --timeout 5x -- ls", /such as 90/],
  ["run --timeout 30d -- ls", /24 days at most/],
  ["ask Which? --multi", /needs options/],
  ["plan nowhere.md", /nowhere\.md cannot be read: there is no such file/],
  ["plan .", /it is a folder/],
  ["plan wide.md", /not UTF-8/],
  ["plan latin.md", /not UTF-8/],
  ["plan -", /is empty/],
  ["mode yolo", /one of: plan, /],
  ["log -n -1", /whole number/],
])("the mistake in `sayso %s` is named, with no stack trace", async (line, message) => {
  const { code, stdout, stderr } = await sandbox.sayso(line.split(" "));
  expect({ code, stdout, stderr }).toEqual({ code: 1, stdout: "", stderr: expect.stringMatching(message) });
  expect(stderr).not.toMatch(/^\s+at /m);
});

test.each(["90", "1.5m", "1h30m", "2 Minutes", "500ms"])("a time-out of %s is understood", async (time) => {
  expect((await sandbox.sayso(["run", "--timeout", time, "--", "true"])).code).toBe(69);
});

test("list, ls, rm and version do what people mean by them", async () => {
  await sandbox.sayso(["rules", "add", "deny", "--command", "git push"]);
  expect((await sandbox.json("rules", "list")).rules).toHaveLength(1);
  await sandbox.sayso(["rules", "rm", "1"]);
  expect((await sandbox.json("rules", "ls")).rules).toEqual([]);
  for (const words of ["devices list", "grants ls", "devices delete Phone"]) {
    expect((await sandbox.sayso(words.split(" "))).code).toBe(69);
  }
  expect((await sandbox.sayso(["version"])).stdout).toMatch(/^\d+\.\d+\.\d+\n$/);
});

test("help only prints help, whatever follows it", async () => {
  const marker = join(sandbox.project, "ran");
  for (const [usage, ...words] of [
    ["acp", "sh", "-c", `touch '${marker}'`],
    ["run", "true"],
    ["rules add", "allow", "--command"],
    ["send", "RUN", "hello", "--"],
  ]) {
    const printed = await sandbox.sayso(["help", ...usage.split(" "), ...words]);
    expect(printed).toMatchObject({ code: 0, stdout: expect.stringContaining(`Usage: sayso ${usage}`) });
  }
  expect(existsSync(marker)).toBe(false);
  expect((await sandbox.json("rules")).rules).toEqual([]);
});

test("a reader that stops early causes no error", async () => {
  const running = sandbox.start(["mode"]);
  running.child.stdout.destroy();
  expect(await running.exited).toMatchObject({ code: 0, stderr: "" });
});

test.each([
  [{}, true],
  [{ NO_COLOR: "1" }, false],
])("on a terminal, with %j, colour is %s", async (env, isColoured) => {
  const record = join(sandbox.folder, `record-${isColoured}`);
  const line = `PATH='${sandbox.bin}' node '${cli}' doctor`;
  await (await startTerminal(sandbox, "script", ["--quiet", "--command", line, record], { env })).exited();
  const drawn = readFileSync(record, "utf8");
  expect(drawn).toContain("Sayso is not running.");
  expect(drawn.split("\x1b").some((part) => /^\[[\d;]+m/.test(part))).toBe(isColoured);
});
