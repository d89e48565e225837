import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { quoteWords } from "../../shared/text.ts";
import { agree, choose, pairOnTerminal, saysoOnTerminal } from "../cli/desk.ts";
import { pretendPlatform, standIn } from "../cli/stand-in.ts";
import { freePort } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

test("zsh and bash read a printed line as exactly its words", async () => {
  const sandbox = scratch();
  const words = ["printf", "%s\\n", "=ls", "a=b", "~", "#1", "it's", "a b", "*", "%1", "^a", "https://a.example/?b=c"];
  for (const shell of ["zsh", "bash"]) {
    const { stdout } = await sandbox.spawn(shell, ["-c", quoteWords(words)]).exited;
    expect(stdout.trimEnd().split("\n")).toEqual(words.slice(2));
  }
});

test("on a Mac's home folder, the guide ends with a command that a new zsh finds, and says what launchd needs", async () => {
  const sandbox = scratch();
  pretendPlatform(sandbox, "darwin");
  const home = join(sandbox.folder, "Some One");
  Object.assign(sandbox.env, { HOME: home, SHELL: "/bin/zsh", PATH: `${sandbox.bin}:/usr/bin:/bin` });
  delete sandbox.env.SAYSO_HOME;
  standIn(
    sandbox,
    "launchctl",
    'console.error("Bootstrap failed: 125: Domain does not support specified action"); process.exit(125);',
  );
  const terminal = await saysoOnTerminal(sandbox, ["start", "--port", `${await freePort()}`], { rows: 100 });
  await choose(terminal, "Not yet");
  const phone = await pairOnTerminal(sandbox, terminal);
  await phone.answer(await phone.card("Hello from Sayso"), "allow");
  await agree(terminal, "Do all of that?");
  expect(await terminal.shows("Sayso keeps running")).toMatch(
    /Not done: Start Sayso at each login[\s\S]*logged in at the Mac's own screen/,
  );

  expect(existsSync(join(home, "Library", "Application Support", "sayso", "daemon.sock"))).toBe(true);
  expect(readFileSync(join(home, ".zshrc"), "utf8")).toContain(".local/bin");
  const running = sandbox.spawn("zsh", ["-ic", "sayso run -- echo 'from zsh'"]);
  await phone.answer(await phone.card("from zsh"), "allow");
  expect(await running.exited).toMatchObject({ code: 0, stdout: "from zsh\n" });
});

test("on native Windows, attaching and the service fail, point to WSL, and change nothing", async () => {
  const sandbox = scratch();
  pretendPlatform(sandbox, "win32");
  for (const words of [
    ["attach", "claude"],
    ["attach", "codex"],
    ["attach", "opencode"],
    ["service", "install"],
  ]) {
    expect(await sandbox.sayso(words)).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("WSL") });
  }
  expect(readdirSync(sandbox.env.CLAUDE_CONFIG_DIR)).toEqual([]);
  const { stdout } = await sandbox.sayso(["doctor"]);
  expect(stdout).toMatch(/✗ .*native Windows.*\n.*WSL/);
  expect(stdout).not.toContain("sayso attach");
});

test("on a system that SQLite is not built for, a start says so and points to WSL", async () => {
  const sandbox = scratch();
  const script = join(sandbox.folder, "arm.cjs");
  writeFileSync(
    script,
    'Object.defineProperties(process, { platform: { value: "win32" }, arch: { value: "arm64" } });',
  );
  const { code, stderr } = await sandbox.sayso(["start"], { env: { NODE_OPTIONS: `--require ${script}` } });
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/win32 arm64.*WSL/s) });
});
