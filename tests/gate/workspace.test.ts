import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { editConfigText, readConfigText } from "../../desktop/workspace/config-file.ts";
import {
  countDeletes,
  diffText,
  disk,
  explainFlags,
  fingerprintsAfter,
  locate,
  previewEdit,
  stampDeletes,
  stampFiles,
} from "../../desktop/workspace/index.ts";
import { scratch } from "../support/scratch.ts";
import { command, fetching, gateIn, git, plantProject, write, writeFiles } from "./project.ts";

function planted() {
  const sandbox = scratch();
  plantProject(sandbox);
  const gate = gateIn(sandbox);
  return {
    sandbox,
    gate,
    at: (path) => join(sandbox.project, path),
    place: (folder) => locate(folder, { folder: sandbox.env.SAYSO_HOME }),
    preview: (...changes) => previewEdit(changes, sandbox.project, gate.place).files,
    explain: async (text) => (await explainFlags(countDeletes(gate.judge(text).flags), gate.place))[0],
  };
}

describe("a place", () => {
  test("is one project in all of a repository's worktrees, each its own workspace and branch", () => {
    const { sandbox, at, place } = planted();
    const tree = join(sandbox.folder, "tree");
    git(sandbox, "worktree", "add", "-q", "-b", "fix/total", tree);
    const project = { project: sandbox.project, name: "project" };
    expect(place(at("src"))).toMatchObject({ ...project, cwd: at("src"), workspace: sandbox.project, branch: "main" });
    expect(place(tree)).toMatchObject({ ...project, workspace: tree, branch: "fix/total" });
  });

  test("does not join a project by claiming to be its worktree", () => {
    const { sandbox, at, place } = planted();
    git(sandbox, "worktree", "add", "-q", join(sandbox.folder, "tree"));
    const claimant = join(sandbox.folder, "claimant");
    writeFiles(claimant, { ".git": `gitdir: ${at(".git/worktrees/tree")}\n` });
    expect(place(claimant).project).toBe(claimant);
  });

  test("does not grow to a folder above it that holds an empty .git, as Codex's sandbox leaves in /tmp", () => {
    const sandbox = scratch();
    for (const folder of [sandbox.folder, sandbox.project]) mkdirSync(join(folder, ".git"));
    const notes = join(sandbox.project, "notes");
    mkdirSync(notes);
    expect(locate(notes, { folder: sandbox.env.SAYSO_HOME })).toMatchObject({ workspace: notes, name: "notes" });
  });

  test("knows the file that config.json is a link to, so that an edit there touches the gate", () => {
    const { sandbox, at } = planted();
    mkdirSync(sandbox.env.SAYSO_HOME);
    symlinkSync(at("docs/e.md"), join(sandbox.env.SAYSO_HOME, "config.json"));
    const place = locate(sandbox.project, { folder: sandbox.env.SAYSO_HOME });
    expect(gateIn(sandbox).judge(write("docs/e.md"), { mode: "auto", place }).deskOnly).toBeDefined();
  });
});

test("a real path follows links as the system does, and a loop of links leads nowhere", () => {
  const { sandbox, at } = planted();
  symlinkSync("loop", at("loop"));
  const real = (path) => disk.realPath(path, sandbox.project);
  expect(real("links/out/../new/file")).toBe(join(sandbox.home, "new/file"));
  expect(real("missing/../links/dangling")).toBe(join(sandbox.home, "nowhere"));
  expect(real("loop/a").startsWith(sandbox.project)).toBe(false);
});

test("a call that is judged again is judged by the disk as it is then", () => {
  const { sandbox, gate, at } = planted();
  const [reading, moving] = [command("cat docs/e.md"), command("cd pkg; cat ../README.md")];
  expect(gate.verdict(reading)).toBe("allow");
  rmSync(at("docs"), { recursive: true });
  symlinkSync(join(sandbox.home, "other"), at("docs"));
  expect(gate.judge(reading).flags).toMatchObject([{ kind: "outside" }]);

  expect(gate.verdict(moving)).toBe("allow");
  rmSync(at("pkg"), { recursive: true });
  expect(gate.judge(moving).flags).toMatchObject([{ kind: "outside" }]);
});

describe("an edit's preview", () => {
  const replace = (path, old, text, all) => ({ type: "replace", path, replacements: [{ old, new: text, all }] });

  test("is the diff against the disk, in each form that agents send", () => {
    const { sandbox, at, preview } = planted();
    const patch = { type: "patch", path: "src/b.ts", diff: "@@ -1 +1 @@\n-src/b.ts\n+b\n", movePath: "src/z.ts" };
    const removal = { type: "delete", path: "README.md" };
    const changes = [replace("src/a.ts", "a.ts", "$&"), patch, ...write("new.ts").changes, removal];
    const files = preview(...changes);
    const after = fingerprintsAfter(changes, sandbox.project);
    expect(files).toMatchObject([
      { path: "src/a.ts", status: "changed", hunks: [{ lines: ["-src/a.ts", "+src/$&"] }] },
      { path: "src/b.ts", movedTo: "src/z.ts", hunks: [{ lines: ["-src/b.ts", "+b"] }] },
      { path: "new.ts", status: "added", hunks: [{ lines: ["+new"] }] },
      { path: "README.md", status: "deleted", hunks: [{ lines: ["-README.md"] }] },
    ]);
    writeFileSync(at("src/a.ts"), "src/$&\n");
    expect(after.get(at("src/a.ts"))).toBe(disk.fingerprint(at("src/a.ts")));
  });

  test("names the file that a link leads to", () => {
    const { sandbox, preview } = planted();
    const [file] = preview(...write("links/out/notes.txt").changes);
    expect(file).toMatchObject({ path: join(sandbox.home, "other/notes.txt"), via: "links/out/notes.txt" });
  });

  test("matches an agent's line feeds against a file with CRLF", () => {
    const { at, preview } = planted();
    writeFileSync(at("a.txt"), "a\r\nb\r\n");
    expect(preview(replace("a.txt", "a\nb", "a\nc"))[0].hunks[0].lines).toEqual([" a\r", "-b\r", "+c\r"]);
  });

  test("shows the change as given where it cannot be set against the disk", () => {
    const { at, preview } = planted();
    writeFileSync(at("logo.png"), Buffer.from([137, 0, 255]));
    execFileSync("mkfifo", [at("pipe")]);
    const files = preview(
      replace("src/a.ts", "absent", "wanted"),
      { type: "patch", path: "src/b.ts", diff: "wanted, and no patch at all" },
      ...["logo.png", "pipe", "src"].map((path) => ({ type: "write", path, content: "wanted" })),
    );
    for (const file of files) {
      expect(file.detail).toBeDefined();
      expect(JSON.stringify(file)).toContain("wanted");
    }
  });

  test("has a stamp that changes with a file's content or its real path, and with nothing else", () => {
    const { sandbox, at } = planted();
    const now = () => stampFiles(["src/a.ts"], sandbox.project);
    const stamp = now();
    writeFiles(sandbox.project, { "src/a.ts": "src/a.ts\n", "twin.ts": "src/a.ts\n" });
    expect(now()).toBe(stamp);
    writeFileSync(at("src/a.ts"), "other\n");
    expect(now()).not.toBe(stamp);
    rmSync(at("src/a.ts"));
    symlinkSync(at("twin.ts"), at("src/a.ts"));
    expect(now()).not.toBe(stamp);
  });

  test("has every line of a diff that is too tangled to search", () => {
    const lines = (mark) => Array.from({ length: 30_000 }, (_, index) => `${mark}${index}\n`).join("");
    expect(diffText(lines("a"), lines("b")).flatMap((hunk) => hunk.lines)).toHaveLength(60_000);
  });
});

describe("a delete's flag", () => {
  test("counts the files, names first those that git lacks, and says so", async () => {
    const { explain } = planted();
    expect(await explain("rm -rf src/*.ts uploads")).toEqual({
      kind: "deletes",
      colour: "red",
      label: "Deletes 3 files",
      detail: "It removes src/a.ts, src/b.ts, uploads. Git does not have 1 of them.",
      files: ["uploads/photo.png", "src/a.ts", "src/b.ts"],
      span: [0, 23],
    });
    expect((await explain("cd src && rm -r api")).detail).toContain("Git has it");
    expect((await explain("rm gone")).detail).toContain("No file is there now");
  });

  test("has a stamp that changes when another file comes under it", () => {
    const { sandbox, gate } = planted();
    const now = () => stampDeletes(countDeletes(gate.judge("rm -rf src").flags)).fingerprint;
    const before = now();
    writeFiles(sandbox.project, { "docs/new.md": "" });
    expect(now()).toBe(before);
    writeFiles(sandbox.project, { "src/api/new.ts": "" });
    expect(now()).not.toBe(before);
  });

  test("stops counting in a huge tree, and says so", async () => {
    const { sandbox, explain } = planted();
    writeFiles(sandbox.project, Object.fromEntries(Array.from({ length: 2000 }, (_, at) => [`uploads/${at}/a`, ""])));
    expect((await explain("rm -rf uploads")).label).toMatch(/^Deletes at least [\d,]+ files$/);
  });

  test("is for a link itself, unless a slash follows it", async () => {
    const { sandbox, explain } = planted();
    expect((await explain("rm -rf links/out")).files).toEqual(["links/out"]);
    expect((await explain("rm -rf links/out/")).files).toEqual([join(sandbox.home, "other/notes.txt")]);
  });

  test("is raised for build output once git tracks a file in it", async () => {
    const { sandbox, explain } = planted();
    expect(await explain("rm -rf build")).toBeUndefined();
    git(sandbox, "add", "-f", "build/app.js");
    expect((await explain("rm -rf build")).label).toBe("Deletes 1 file");
  });

  test("is worked out without running a program that the repository's settings name", async () => {
    const { sandbox, at, explain } = planted();
    git(sandbox, "config", "core.fsmonitor", `touch ${at("ran")} #`);
    await explain("rm -rf build src");
    expect(existsSync(at("ran"))).toBe(false);
  });
});

test("config.json is private, is noticed the moment it changes, and stays a link if it is one", () => {
  const { folder } = scratch();
  const path = join(folder, "state/config.json");
  expect(readConfigText(path)).toBe("");
  editConfigText(path, () => "1");
  expect(statSync(path).mode & 0o777).toBe(0o600);
  for (const text of "2345") {
    writeFileSync(path, text);
    expect(readConfigText(path)).toBe(text);
  }
  symlinkSync(path, join(folder, "link.json"));
  editConfigText(join(folder, "link.json"), () => "6");
  expect(lstatSync(join(folder, "link.json")).isSymbolicLink()).toBe(true);
  expect(readFileSync(path, "utf8")).toBe("6");
});

test("a config.json that is a link to nothing cannot be read, so its rules are not taken to be gone", () => {
  const { at } = planted();
  expect(() => readConfigText(at("links/dangling"))).toThrow(/is a link to .*nowhere, which is not there/);
});

test("the target of a project's linked settings or hook is guarded as they are", () => {
  const { gate, at } = planted();
  mkdirSync(at(".claude"));
  mkdirSync(at(".git/hooks"), { recursive: true });
  symlinkSync("../docs/e.md", at(".claude/settings.local.json"));
  symlinkSync("docs/new.json", at(".mcp.json"));
  symlinkSync("../../pkg/d.ts", at(".git/hooks/pre-commit"));
  const calls = [write("docs/e.md"), write("docs/new.json"), "cp a pkg/d.ts", write("src/a.ts"), "cat docs/e.md"];
  const kinds = calls.map((call) => gate.judge(call).flags.map(({ kind }) => kind));
  expect(kinds).toEqual([["gate"], ["gate"], ["plantsCode"], [], []]);
});

test.each(["%2eenv", ".env#x", ".env?a"])("a fetch of the file %s reads credentials", (name) => {
  const { gate, at } = planted();
  expect(gate.judge(fetching(`file://${at(name)}`)).flags).toMatchObject([{ kind: "credentials" }]);
});
