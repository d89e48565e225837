import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { addWorktree, fileChanges, listChanges, locate } from "../../desktop/workspace/index.ts";
import { git, writeFiles } from "../gate/project.ts";
import { scratch } from "../support/scratch.ts";
import { applyHunks } from "./hunks.ts";

const isCredentials = (path) => path.endsWith(".env");
const list = (folder, scope = "uncommitted") => listChanges(folder, scope, isCredentials);
const diff = (folder, path, scope = "uncommitted") => fileChanges(folder, scope, path, isCredentials);
const rows = ({ files }) =>
  files
    .map(
      ({ path, from, status, added, removed, binary }) =>
        `${status} ${from ? `${from} > ` : ""}${path} ${binary ? "binary" : `+${added} -${removed}`}`,
    )
    .sort();

const long = Array.from({ length: 20 }, (_, line) => `line ${line}\n`).join("");
const odd = '-a "b"\t*\nü.txt';

function repository(files = { "a.txt": long }) {
  const sandbox = scratch();
  writeFiles(sandbox.project, files);
  git(sandbox, "init", "-q", "-b", "main");
  git(sandbox, "add", ".");
  git(sandbox, "commit", "-qm", "Start");
  return sandbox;
}

test("uncommitted changes are what git says, with renames, binary files and odd names", async () => {
  const sandbox = repository({
    "old.txt": long,
    "gone.txt": "x\n",
    [odd]: "one\r\n-- two\r\n",
    "logo.png": "\0a",
    "same.png": "\0b",
  });
  const { project } = sandbox;
  git(sandbox, "mv", "old.txt", "new.txt");
  rmSync(join(project, "gone.txt"));
  writeFiles(project, {
    "new.txt": `${long}more\n`,
    [odd]: "one\r\n++ three",
    "logo.png": "\0c",
    "src/fresh.ts": "a\nb",
  });
  utimesSync(join(project, "same.png"), 1, 1);
  expect(rows(await list(project))).toEqual([
    "added src/fresh.ts +2 -0",
    `changed ${odd} +1 -1`,
    "changed logo.png binary",
    "deleted gone.txt +0 -1",
    "renamed old.txt > new.txt +1 -0",
  ]);
  for (const [path, before] of [
    [odd, "one\r\n-- two\r\n"],
    ["new.txt", long],
    ["src/fresh.ts", ""],
  ]) {
    expect(applyHunks(before, (await diff(project, path)).hunks)).toBe(readFileSync(join(project, path), "utf8"));
  }
});

test("a branch's changes start where it left the default branch, in a worktree too", async () => {
  const sandbox = repository();
  const { cwd } = await addWorktree(locate(sandbox.project, { folder: sandbox.env.SAYSO_HOME }), "--force ../Fix it!");
  expect(cwd).toMatch(/project\.worktrees\/force-fix-it-\w{4}$/);
  expect((await list(cwd)).files).toEqual([]);
  writeFiles(cwd, { "a.txt": `${long}more\n`, "draft.txt": "x\n" });
  git(sandbox, "-C", cwd, "commit", "-qam", "Add more");
  writeFiles(sandbox.project, { "later.txt": "x\n" });
  git(sandbox, "add", ".");
  git(sandbox, "commit", "-qm", "Later, on main");
  const branch = await list(cwd, "branch");
  expect([branch.base, branch.commits.map(({ subject }) => subject), rows(branch)]).toEqual([
    "main",
    ["Add more"],
    ["changed a.txt +1 -0"],
  ]);
  expect(rows(await list(cwd))).toEqual(["added draft.txt +1 -0"]);
});

test("a repository with no commit lists its files, and a plain folder says why it has no list", async () => {
  const sandbox = scratch();
  writeFiles(sandbox.project, { "a.txt": "a\n", "b.txt": "b\n" });
  expect((await list(sandbox.project)).problem).toMatch(/not a git repository/);
  git(sandbox, "init", "-q");
  git(sandbox, "add", "a.txt");
  expect(rows(await list(sandbox.project))).toEqual(["added a.txt +1 -0", "added b.txt +1 -0"]);
  expect((await list(sandbox.project, "branch")).problem).toMatch(/no commit/);
});

test("no diff gives a file that is not listed, a credentials file, or what a link points to", async () => {
  const sandbox = repository({
    "a.txt": long,
    "was.env": "KEY=plum\n".repeat(9),
    conf: "x\n",
    ".gitignore": "ignored\n",
  });
  const { project } = sandbox;
  git(sandbox, "mv", "was.env", "notes.txt");
  rmSync(join(project, "conf"));
  writeFiles(project, {
    ignored: "plum",
    ".env": "KEY=plum\n",
    "../outside": "plum",
    "conf/.env": "KEY=plum\n",
    "notes.txt": "KEY=plum\n".repeat(10),
  });
  git(sandbox, "add", "conf");
  symlinkSync("../outside", join(project, "link"));
  for (const path of ["a.txt", "ignored", "../outside", ".", "*", ""])
    await expect(diff(project, path)).rejects.toThrow("not among the changes");
  for (const { path } of (await list(project)).files)
    expect(JSON.stringify(await diff(project, path))).not.toContain("plum");
});

test("a repository whose settings name programs runs none of them, and one that points elsewhere lists nothing", async () => {
  const sandbox = repository({ "a.txt": long, ".gitattributes": "* filter=own diff=own\n" });
  const [program, mark] = [join(sandbox.folder, "program"), join(sandbox.folder, "ran")];
  writeFileSync(program, `#!/bin/sh\ntouch ${mark}\ncat\n`, { mode: 0o755 });
  for (const name of ["filter.own.clean", "filter.own.smudge", "diff.own.textconv", "diff.external", "core.fsmonitor"])
    git(sandbox, "config", name, program);
  execFileSync("cp", [program, join(sandbox.project, ".git/hooks/post-checkout")]);
  writeFiles(sandbox.project, { "a.txt": "new\n" });
  expect((await diff(sandbox.project, "a.txt")).hunks).toHaveLength(1);
  const place = locate(sandbox.project, { folder: sandbox.env.SAYSO_HOME });
  await expect(addWorktree(place, "Task")).rejects.toThrow("need a filter");
  // The last commit still names the filter.
  writeFiles(sandbox.project, { ".gitattributes": "" });
  await addWorktree(place, "Task");
  expect(existsSync(mark)).toBe(false);
  git(sandbox, "config", "core.worktree", sandbox.home);
  expect((await list(sandbox.project)).problem).toMatch(/another folder/);
});

test("past 2,000 files, the rest are counted", async () => {
  const { project } = repository();
  writeFiles(project, Object.fromEntries(Array.from({ length: 2010 }, (_, index) => [`many/${index}`, ""])));
  const { files, moreFiles } = await list(project);
  expect([files.length, moreFiles]).toEqual([2000, 10]);
});
