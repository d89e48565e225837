import { execFileSync } from "node:child_process";
import { symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readConfigText } from "../../desktop/workspace/config-file.ts";
import { Budget, diffText, disk, locate, OverBudgetError, previewEdit } from "../../desktop/workspace/index.ts";
import { writeFiles } from "../gate/project.ts";
import { scratch } from "../support/scratch.ts";
import { applyHunks } from "./hunks.ts";

function project(files) {
  const sandbox = scratch();
  writeFiles(sandbox.project, files);
  const place = () => locate(sandbox.project, { folder: sandbox.env.SAYSO_HOME });
  return {
    place,
    at: (path) => join(sandbox.project, path),
    preview: (...changes) => previewEdit(changes, sandbox.project, place()),
  };
}

const replace = (path, old, text) => ({ type: "replace", path, replacements: [{ old, new: text }] });
const numbered = (mark, count) => Array.from({ length: count }, (_, index) => `${mark} line ${index}\n`).join("");

test("a diff applied to the old text gives the new text", () => {
  const text = fc.string({
    unit: fc.constantFrom("a\n", "b\n", "\n", "a", "c\r\n", "\r", "é", "\uFEFF"),
    maxLength: 14,
  });
  const property = fc.property(text, text, text, text, text, (start, old, fresh, middle, end) => {
    const [before, after] = [start + old + middle + end, start + fresh + middle + old + end];
    expect(applyHunks(before, diffText(before, after))).toBe(after);
  });
  fc.assert(property, { seed: 11, numRuns: 3000 });
});

test("a small change to a large text has a small diff, and a rewrite that no card could hold has none", () => {
  const before = numbered("old", 200_000);
  const after = before.replace("old line 100000\n", "changed\n");
  expect(diffText(before, after)).toMatchObject([{ oldStart: 99_998, lines: { length: 8 } }]);
  expect(diffText(before, numbered("new", 200_000))).toBeUndefined();
});

test("a tangled diff is not searched for within a small budget", () => {
  const [before, after] = [numbered("old", 500), numbered("new", 500)];
  expect(() => diffText(before, after, { budget: new Budget(2000) })).toThrow(OverBudgetError);
  expect(applyHunks(before, diffText(before, after))).toBe(after);
});

test("two changes to one file are one diff, also across a move", () => {
  const { preview } = project({ "a.txt": "one\ntwo\n", "b.txt": "b\n" });
  const { files } = preview(
    replace("a.txt", "one", "1"),
    { type: "patch", path: "b.txt", diff: "", movePath: "c.txt" },
    replace("./a.txt", "two", "2"),
    replace("c.txt", "b", "c"),
    { type: "write", path: "b.txt", content: "again\n" },
  );
  expect(files).toMatchObject([
    { path: "a.txt", status: "changed", hunks: [{ lines: ["-one", "-two", "+1", "+2"] }] },
    { path: "b.txt", movedTo: "c.txt", hunks: [{ lines: ["-b", "+c"] }] },
    { path: "b.txt", status: "added", hunks: [{ lines: ["+again"] }] },
  ]);
});

test("deleting a link is not shown as deleting the file that it leads to", () => {
  const { preview, at } = project({ "a.txt": "a\n" });
  symlinkSync("a.txt", at("link"));
  const { files } = preview({ type: "delete", path: "link" });
  expect(files).toMatchObject([{ path: "link", hunks: [], detail: expect.stringContaining("symbolic link") }]);
});

test.each([
  ["a pipe", (path) => execFileSync("mkfifo", [path])],
  ["a device", (path) => symlinkSync("/dev/zero", path)],
  ["a huge file", (path) => execFileSync("touch", [path]) && truncateSync(path, 2 ** 33)],
])("%s is never read, wherever a file is expected", (_, make) => {
  const { preview, place, at } = project({ ".git/config": "" });
  for (const path of ["odd", ".git/HEAD"]) make(at(path));
  expect(place().branch).toBeUndefined();
  expect(disk.text(at("odd"))).toBeUndefined();
  expect(disk.fingerprint(at("odd"))).toMatch(/^\d+:/);
  expect(preview(replace("odd", "a", "b")).files[0].detail).toContain("not a readable file");
  expect(() => readConfigText(at("odd"))).toThrow(/odd is (not a regular file|over)/);
});
