import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lineOf } from "../../desktop/daemon/cards/line.ts";
import { sharedDesktop } from "../daemon/shared-desktop.ts";
import { git, writeFiles } from "../gate/project.ts";
import { startDesktop } from "../support/desktop.ts";
import { paired } from "../support/paired.ts";
import { pairPhone } from "../support/phone.ts";
import { until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

const { pairedWithShared } = sharedDesktop();

const numbered = (mark, count) => Array.from({ length: count }, (_, index) => `${mark} line ${index}\n`).join("");
const write = (path, content) => ({ kind: "edit", tool: "Write", changes: [{ type: "write", path, content }] });
const kinds = ({ choices }) => choices.map(({ kind }) => kind);

test("a large file's small change can be allowed on a phone, also after a restart, and its rewrite only at the desk", async () => {
  const { sandbox, desktop, phone } = await paired();
  const before = numbered("old", 200_000);
  writeFiles(sandbox.project, { "large.txt": before });
  const small = desktop.ask(write("large.txt", before.replace("old line 7\n", "changed\n")));
  const first = await phone.card();
  await desktop.kill();
  await desktop.start();
  const card = await phone.card(({ id }) => id !== first.id);
  expect(card.body.files[0].hunks[0].lines).toContain("+changed");
  await phone.answer(card, "allow");
  expect(await small.resume()).toEqual({ kind: "allow" });

  const rewrite = desktop.ask(write("large.txt", numbered("fresh", 200_000)));
  const large = await phone.card(({ hint }) => hint?.includes("1 MiB"));
  expect(large.body.files).toMatchObject([{ hunks: [], detail: expect.stringContaining("too large to show") }]);
  expect(kinds(large).filter((kind) => !kind.startsWith("deny"))).toEqual([]);
  await desktop.client.call("inbox/answer", { card: large.id, answer: { choice: "allow" } });
  expect(await rewrite.resume()).toEqual({ kind: "allow" });
});

test("a card of nearly 1 MiB reaches each device whole, one that was closed too, and can be allowed there", async () => {
  const { desktop, phone } = await pairedWithShared();
  const tablet = await pairPhone(desktop, { name: "Tablet" });
  tablet.close();
  const text = numbered("a", 60_000);
  const asking = desktop.ask({ kind: "tool", tool: "upload", input: { text } });
  expect((await phone.card()).body.arguments[0].value === text).toBe(true);
  tablet.open();
  await tablet.answer(await tablet.card(), "allow");
  expect(await asking.resume()).toEqual({ kind: "allow" });
});

test("a large request gets its card after the folder that the daemon was started in has been deleted", async () => {
  const { sandbox, desktop, phone } = await paired();
  rmSync(sandbox.project, { recursive: true });
  desktop.ask(write("a.txt", numbered("new", 20_000)), desktop.run({ cwd: sandbox.home }));
  expect((await phone.card()).line).toBe("Edit a.txt");
});

test("another run is served while git has not answered", async () => {
  const sandbox = scratch();
  git(sandbox, "init", "-q");
  writeFiles(sandbox.project, { "dist/a.js": "" });
  const [bin, running] = [join(sandbox.folder, "slow"), join(sandbox.folder, "running")];
  mkdirSync(bin);
  writeFileSync(join(bin, "git"), `#!/bin/sh\necho $$ > ${running}\nexec sleep 60\n`, { mode: 0o755 });
  const desktop = await startDesktop(sandbox, { env: { PATH: `${bin}:${sandbox.env.PATH}` } });
  desktop.ask("rm -rf dist");
  await until(() => existsSync(running));
  desktop.ask("make all");
  const lines = async () => (await desktop.client.call("inbox", {})).map(({ line }) => line);
  await expect.poll(lines).toEqual(["make all", "rm -rf dist"]);
});

test("a plan whose file becomes a pipe cannot be approved", async () => {
  const { sandbox, desktop, phone } = await pairedWithShared();
  const path = join(sandbox.project, "plan.md");
  writeFileSync(path, "# Plan");
  const asking = desktop.ask({ kind: "plan", plan: "# Plan", path });
  const card = await phone.card();
  rmSync(path);
  execFileSync("mkfifo", [path]);
  await phone.answer(card, "approve");
  const refusal = await phone.card(({ body }) => body.kind === "notice");
  expect([refusal.body.title, kinds(refusal)]).toEqual(["The plan's file cannot be read", ["deny"]]);
  await phone.answer(refusal, "deny");
  expect(await asking.resume()).toEqual({ kind: "cancel" });
});

test("a tool's line has its arguments, but none that is named like a secret, and an edit's names each file once", () => {
  const place = { workspace: "/project" };
  const input = { branch: "fix/total", force: true, apiKey: "hidden", more: { password: "hidden" } };
  expect(lineOf({ kind: "tool", tool: "mcp__github__delete_branch", input }, place)).toBe(
    'github: delete_branch (branch: fix/total, force: true, apiKey: •••, more: {"password":"•••"})',
  );
  const { changes } = write("/project/a.ts", "");
  expect(lineOf({ kind: "edit", changes: [...changes, ...changes] }, place)).toBe("Edit a.ts");
  expect(lineOf({ kind: "edit", changes: [{ type: "delete", path: "/project/a.ts" }] }, place)).toBe("Delete a.ts");
});
