import { chmodSync, existsSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { git as safeGit } from "../../desktop/workspace/git.ts";
import { git, plantProject, writeFiles } from "../gate/project.ts";
import { scratch } from "../support/scratch.ts";

function contentsOf(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.map(({ parentPath, name }) => [name, readFileSync(join(parentPath, name), "base64")]);
}

test("git runs no program that a repository names, and changes nothing in it", async () => {
  const sandbox = scratch();
  plantProject(sandbox);
  const { project } = sandbox;
  writeFiles(project, { "inner/a.ts": "a\n", "inner/.gitattributes": "* filter=inner\n" });
  for (const words of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "Inner"],
  ])
    git(sandbox, "-C", "inner", ...words);
  git(sandbox, "add", "inner");
  git(sandbox, "commit", "-qm", "Add a submodule");

  const [program, mark] = [join(sandbox.folder, "program"), join(sandbox.folder, "ran")];
  writeFileSync(program, `#!/bin/sh\necho ran >> ${mark}\ncat\n`, { mode: 0o755 });
  const settings = [
    "filter.a=b.clean",
    "filter.long.process",
    "diff.own.textconv",
    "diff.own.command",
    "diff.external",
  ];
  for (const name of [...settings, "core.fsmonitor", "core.pager"]) git(sandbox, "config", name, program);
  git(sandbox, "config", "filter.a=b.required", "true");
  git(sandbox, "-C", "inner", "config", "filter.inner.clean", program);
  writeFiles(project, {
    ".gitattributes": "*.ts filter=a=b diff=own\n*.md filter=long\n",
    ".git/hooks/post-index-change": readFileSync(program),
    "src/a.ts": "changed\n",
  });
  chmodSync(join(project, ".git/hooks/post-index-change"), 0o755);
  // Git reads a file whose time has changed, and would then like to refresh its index.
  for (const path of ["src/b.ts", "README.md", "inner/a.ts"]) utimesSync(join(project, path), 1, 1);
  const before = contentsOf(join(project, ".git"));

  expect(await safeGit(project, ["status", "--porcelain"])).toContain(" M src/a.ts");
  expect(await safeGit(project, ["diff", "HEAD"])).toContain("+changed");
  expect(await safeGit(project, ["ls-files", "--modified"])).toBe("src/a.ts\n");
  expect(await safeGit(project, ["log", "--patch"])).toContain("+src/a.ts");
  expect(await safeGit(project, ["show", "HEAD~"])).toContain("+src/a.ts");
  expect(existsSync(mark)).toBe(false);
  expect(contentsOf(join(project, ".git"))).toEqual(before);

  git(sandbox, "-c", "core.fsmonitor=false", "hash-object", "src/a.ts");
  expect(existsSync(mark), "a plain git does run the filter").toBe(true);
});

test("git gives no result when it fails or prints too much, and runs no command that writes", async () => {
  const sandbox = scratch();
  plantProject(sandbox);
  expect(await safeGit(sandbox.project, ["show", "no-such-commit"])).toBeUndefined();
  expect(await safeGit(sandbox.project, ["log", "--patch"], { maxBytes: 100 })).toBeUndefined();
  await expect(safeGit(sandbox.project, ["checkout", "."])).rejects.toThrow("does not run git checkout");
});
