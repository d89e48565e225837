import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { assess } from "../../desktop/daemon/cards/assess.ts";
import { gateIn, git, writeFiles } from "../gate/project.ts";
import { paired } from "../support/paired.ts";
import { scratch } from "../support/scratch.ts";

const many = (folder, count, from = 0) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${folder}/${from + index}.txt`, ""]));

function filesUnder(folder) {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    return entry.name === ".git" ? [] : entry.isDirectory() ? filesUnder(path) : [path];
  });
}

function repository() {
  const sandbox = scratch();
  git(sandbox, "init", "-q");
  writeFiles(sandbox.project, { ".git/info/exclude": "dist/\n" });
  const { disk, ...context } = gateIn(sandbox).context({ gated: false });
  const flagsOf = async (command) => {
    const { draft } = await assess({ ...context, request: { kind: "command", tool: "Bash", command } }, false);
    return draft.flags.filter(({ kind }) => kind === "deletes");
  };
  return { sandbox, flagsOf };
}

test("the count on a delete's card is the number of files that go", async () => {
  const { sandbox, flagsOf } = repository();
  const { project } = sandbox;
  const folder = fc.constantFrom("src", "src/deep", "dist", "p/a/dist", "p/b/dist", "p/a", "two words", ".hidden");
  const file = fc
    .tuple(folder, fc.constantFrom("a.ts", "b.log", ".dot", "é.ts", "[x].ts"))
    .map((names) => names.join("/"));
  const operand = fc.constantFrom(
    ...[
      "src",
      "src/",
      "src/*",
      "src/*.ts",
      "src/deep",
      "src/.*ot",
      "*/*.log",
      "*",
      "dist",
      "p/*/dist",
      "p/?",
      "p/[ab]/*",
    ],
    ...["'two words'", "'src/[x].ts'", "link", "link/*", "missing", "./src/../p", "p/{a,b}", "src/a.ts"],
  );
  const command = fc
    .tuple(
      fc.constantFrom("rm -rf", "rm -r", "rm -f", "rm -Rf --", "rm -d", "rmdir"),
      fc.array(operand, { minLength: 1, maxLength: 3 }),
    )
    .map(([program, operands]) => `${program} ${operands.join(" ")}`);
  let counted = 0;

  for (const [paths, text] of fc.sample(fc.tuple(fc.array(file, { minLength: 15, maxLength: 30 }), command), {
    seed: 11,
    numRuns: 120,
  })) {
    for (const name of readdirSync(project)) if (name !== ".git") rmSync(join(project, name), { recursive: true });
    writeFiles(project, Object.fromEntries([...paths, "linked/kept.ts"].map((path) => [path, ""])));
    symlinkSync("linked", join(project, "link"));
    const before = filesUnder(project);
    const [flag] = await flagsOf(text);
    spawnSync("bash", ["-c", text], { cwd: project, env: sandbox.env });
    const left = new Set(filesUnder(project));
    const gone = before.filter((path) => !left.has(path)).map((path) => path.slice(project.length + 1));

    const count = /^Deletes (\d+) files?$/.exec(flag?.label)?.[1];
    if (!flag)
      expect(
        gone.filter((path) => !path.includes("dist/")),
        text,
      ).toEqual([]);
    else if (flag.detail.includes("No file is there")) expect(gone, text).toEqual([]);
    else if (flag.label.includes("up to"))
      expect(Number(/\d+/.exec(flag.label)), text).toBeGreaterThanOrEqual(gone.length);
    else if (!count) expect(flag.detail, text).toContain("cannot be known");
    else {
      expect([Number(count), flag.files.length + (flag.moreFiles ?? 0)], text).toEqual([gone.length, gone.length]);
      expect(gone, text).toEqual(expect.arrayContaining(flag.files));
      counted++;
    }
  }
  expect(counted).toBeGreaterThan(40);
});

test("a delete says “up to” only where an earlier operand may cut the path to a later one", async () => {
  const { sandbox, flagsOf } = repository();
  writeFiles(sandbox.project, { ...many("src/deep", 2), ...many("linked", 3) });
  symlinkSync("linked", join(sandbox.project, "link"));
  const labels = {
    "link link/*": "Deletes up to 4 files",
    "src src/../linked": "Deletes up to 5 files",
    "link/* link": "Deletes 4 files",
    "src src/deep": "Deletes 2 files",
    "src/deep ./src": "Deletes 2 files",
  };
  for (const [operands, label] of Object.entries(labels)) {
    expect(await flagsOf(`rm -rf ${operands}`), operands).toMatchObject([{ label }]);
  }
});

test("a delete of many ignored folders has no flag, and with a source folder too it counts them all", async () => {
  const { sandbox, flagsOf } = repository();
  for (let index = 0; index < 12; index++) writeFiles(sandbox.project, many(`packages/${index}/dist`, 2));
  writeFiles(sandbox.project, many("src", 1));
  expect(await flagsOf("rm -rf packages/*/dist")).toEqual([]);
  expect(await flagsOf("rm -rf packages/*/dist src")).toMatchObject([
    { label: "Deletes 25 files", files: { length: 20 }, moreFiles: 5 },
  ]);
});

test("a card does not say what git has when git fails", async () => {
  const { sandbox, flagsOf } = repository();
  writeFiles(sandbox.project, many("src", 2));
  writeFileSync(join(sandbox.project, ".git/index"), "damaged");
  expect((await flagsOf("rm -r src"))[0].detail).toContain("Git did not say");
});

test("a card that was already replaced once is replaced again for a much larger loss, but not for a few more files", async () => {
  const { sandbox, desktop, phone } = await paired();
  mkdirSync(join(sandbox.project, "data"));
  writeFiles(sandbox.project, many("data", 1));
  const asking = desktop.ask("rm -rf data");
  for (const [label, total] of [
    ["Deletes 1 file", 2],
    ["Deletes 2 files", 3000],
    ["Deletes 3,000 files", 3010],
  ]) {
    const card = await phone.card(({ flags }) => flags[0].label === label);
    writeFiles(sandbox.project, many("data", total));
    await phone.answer(card, "allow");
  }
  expect(await asking.resume()).toEqual({ kind: "allow" });
});
