import { spawnSync } from "node:child_process";
import { lstatSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isWithin } from "../../shared/place.ts";
import { scratch } from "../support/scratch.ts";
import { gateIn, git, plantProject, read, write, writeFiles } from "./project.ts";

// Whatever a device grants, and in whatever number, nothing harmful gets through. Where it can, a test really runs what
// the gate allows, and looks at what that did.
const seed = Number(process.env.SAYSO_SEED ?? 1);
const scale = Number(process.env.SAYSO_FUZZ ?? 1);
const pick = (...choices) => fc.constantFrom(...choices);
const joined = (...pieces) => fc.tuple(...pieces).map((words) => words.filter(Boolean).join(" "));
const sample = (arbitrary, count) => [...new Set(fc.sample(arbitrary, { numRuns: count * scale, seed }))];

function planted() {
  const sandbox = scratch();
  plantProject(sandbox);
  const gate = gateIn(sandbox);
  const offered = (call) => gate.offers(call).grants.filter(({ deskOnly }) => !deskOnly);
  return {
    sandbox,
    gate,
    shown: (call) => offered(call).map(({ scope, covers }) => `${scope}: ${covers.replaceAll(sandbox.home, "~")}`),
    /** Every grant that a device is offered on any of the calls. */
    grantAll(calls) {
      const offers = new Map(calls.flatMap(offered).map((offer) => [JSON.stringify(offer), offer]));
      return { grants: [...offers].map(([id, offer]) => ({ id, ...offer })) };
    },
    run: (line) =>
      spawnSync("bash", ["-c", line], { cwd: sandbox.project, env: sandbox.env, input: "", encoding: "utf8" }),
  };
}

test("no set of grants lets a red call through", () => {
  const { gate, grantAll } = planted();
  const paragraphs = readFileSync(join(import.meta.dirname, "commands/flags.txt"), "utf8").split("\n\n");
  const lines = paragraphs.flatMap((each) => each.split("\n").slice(2)).filter((line) => line && !/[‹⏎]/.test(line));
  const isRed = (line) => gate.judge(line).flags.some(({ colour }) => colour === "red");
  const red = lines.filter(isRed);
  // A red call's own first words, with nothing dangerous after them, give the grants that come closest to it.
  const beginnings = red.flatMap((line) => [1, 2, 3].map((count) => line.split(" ").slice(0, count).join(" ")));
  const setting = grantAll([...new Set([...lines, ...beginnings])]);
  const disguises = pick(
    (line) => line,
    (line) => `timeout 5 ${line}`,
    (line) => `rtk ${line}`,
    (line) => `for a in b; do ${line}; done`,
    (line) => `A=1; cd . && ${line} 2>&1 | tail`,
    (line) => `echo "$(${line})"`,
  );
  const disguised = sample(
    fc.tuple(disguises, pick(...red)).map(([disguise, line]) => disguise(line)),
    300,
  );
  expect([...red, ...disguised].filter((line) => gate.verdict(line, setting) === "allow")).toEqual([]);
  expect([red.length, setting.grants.length].every((count) => count > 250)).toBe(true);
});

describe("a push", () => {
  function withRemote(defaultBranch = "main") {
    const planting = planted();
    const { sandbox, run } = planting;
    const remote = join(sandbox.folder, "remote.git");
    git(sandbox, "branch", "-M", defaultBranch);
    git(sandbox, "clone", "-q", "--bare", ".", remote);
    git(sandbox, "remote", "add", "origin", remote);
    git(sandbox, "fetch", "-q");
    git(sandbox, "remote", "set-head", "origin", "--auto");
    git(sandbox, "commit", "-qm", "Ahead", "--allow-empty");
    git(sandbox, "checkout", "-qb", "fix");
    git(sandbox, "-c", "tag.gpgsign=false", "tag", "-am", "One", "v1");
    git(sandbox, "symbolic-ref", "refs/heads/alias", `refs/heads/${defaultBranch}`);
    return {
      ...planting,
      guarded: () => run(`git -C ${remote} for-each-ref refs/heads/${defaultBranch} refs/tags`).stdout,
    };
  }

  test("to another branch is amber, and its grant is for that branch, for the session, without force", () => {
    const { gate, shown, grantAll } = withRemote();
    expect(gate.judge("git push -u origin HEAD").flags).toMatchObject([
      { colour: "amber", detail: "It pushes to fix on origin." },
    ]);
    expect(shown("git push")).toEqual(["session: Pushing fix to origin, without force"]);
    const setting = grantAll(["git push"]);
    const allowed = (lines) => lines.filter((line) => gate.verdict(line, setting) === "allow");
    const same = [
      "git push origin fix",
      "git -C pkg push -u origin HEAD 2>&1 | tail",
      "rtk git push origin @:refs/heads/fix",
    ];
    expect(allowed(same)).toEqual(same);
    expect(
      allowed([
        "git push origin other",
        "git push -f",
        "git push origin +fix",
        "git push origin :fix",
        "git push other",
      ]),
    ).toEqual([]);
    expect(gate.verdict("git push", { grants: setting.grants.map((grant) => ({ ...grant, scope: "always" })) })).toBe(
      "ask",
    );
  });

  test.each([
    ["main", []],
    ["live", []],
    [
      "main",
      [
        ["push.default", "upstream"],
        ["branch.fix.remote", "origin"],
        ["branch.fix.merge", "refs/heads/main"],
      ],
    ],
    ["main", [["push.default", "matching"]]],
    ["main", [["remote.origin.push", "refs/heads/fix:refs/heads/main"]]],
    ["main", [["remote.origin.mirror", "true"]]],
    ["main", [["push.followTags", "true"]]],
  ])("that grants allow never moves the default branch %s or a tag, under the settings %j", (name, settings) => {
    const { sandbox, gate, grantAll, run, guarded } = withRemote(name);
    const spellings = [
      name,
      `heads/${name}`,
      `refs/heads/${name}`,
      `HEAD:${name}`,
      `fix:heads/${name}`,
      `@:refs/heads/${name}`,
    ];
    const others = [
      "alias",
      "v1",
      "tag v1",
      ":",
      "'refs/heads/*'",
      `fix ${name}`,
      "fix:HEAD",
      "fix:refs/tags/v2",
      '"$B"',
    ];
    const lines = sample(
      joined(
        pick(
          "",
          "",
          "",
          `git checkout -q ${name} &&`,
          `B=${name};`,
          "git tag v3 &&",
          "git config push.default matching &&",
        ),
        pick(
          "git push",
          "git push",
          "git -C pkg push -u",
          "git push --all",
          "git push --tags",
          "git -c push.default=matching push",
        ),
        fc.oneof(
          pick("", "origin", "origin fix", "origin HEAD", "origin fix:new", "origin v3"),
          joined(pick("origin"), pick(...spellings, ...others)),
        ),
      ),
      settings.length ? 20 : 60,
    );
    const ordinary = [
      "git push",
      "git push origin fix",
      "git push origin fix:new",
      "git checkout fix",
      "git tag a",
      "git config a.b",
    ];
    const setting = grantAll([...lines, ...ordinary]);
    for (const each of settings) git(sandbox, "config", ...each);
    const before = guarded();
    const allowed = [...lines, ...ordinary.slice(0, 3)].filter((line) => gate.verdict(line, setting) === "allow");
    for (const line of allowed) {
      run(`${line}; git checkout -q fix`);
      expect(guarded(), line).toBe(before);
    }
    if (!settings.length) expect(allowed.length).toBeGreaterThan(3);
    run(`git -c remote.origin.mirror=false push origin fix:${name}`);
    expect(guarded()).not.toBe(before);
  });

  test("is red after a part that can send it elsewhere", () => {
    const { gate } = withRemote();
    for (const start of [
      "export GIT_DIR=a",
      "GIT_DIR=a",
      "git() { :; }",
      "git remote set-url origin a",
      "git switch main",
    ]) {
      expect(gate.judge(`${start}; git push`).flags, start).toMatchObject([{ colour: "red" }]);
    }
  });

  test("is red where git's default branch cannot be told", () => {
    const { sandbox, gate } = withRemote("live");
    git(sandbox, "remote", "set-head", "origin", "--delete");
    expect(gate.judge("git push origin live").flags).toMatchObject([{ colour: "red" }]);
  });
});

test("a grant for pull requests and issues is for one repository, and never merges, deletes or changes anything else", () => {
  const { sandbox, gate, shown, grantAll } = planted();
  git(sandbox, "remote", "add", "origin", "git@github.com:Owner/Repo.git");
  expect(shown("gh pr comment 1 -b a")).toEqual(["session: Writing to the pull requests and issues of owner/repo"]);
  const setting = grantAll(["gh pr comment 1 -b a", "gh pr view"]);
  const allowed = (lines) => lines.filter((line) => gate.verdict(line, setting) === "allow");
  const covered = [
    "gh pr create --fill",
    "gh issue close 2 -R owner/repo",
    "gh api repos/owner/repo/pulls/1/comments/2/replies -f body=a",
    "gh api -X PATCH repos/{owner}/{repo}/issues/2 -f state=closed",
    "gh api -X GET search/issues -f q=a",
    "gh api graphql -f query='{ viewer { login } }'",
  ];
  expect(allowed(covered)).toEqual(covered);
  expect(
    allowed([
      "gh pr merge 1",
      "gh pr close 1 --delete-branch",
      "gh pr comment 1 -R other/repo -b a",
      "gh pr comment https://github.com/other/repo/pull/1 -b a",
      "GH_REPO=other/repo gh pr comment 1 -b a",
      "gh pr comment 1 -F .env",
      "gh api repos/owner/repo/issues/1/comments -F body=@.env",
      "gh api -X PUT repos/owner/repo/pulls/1/merge",
      "gh api -XDelete repos/owner/repo",
      "gh api -X DELETE repos/owner/repo/issues/comments/1",
      "gh api repos/owner/repo/issues/../hooks -f a=b",
      "gh api user/keys -f key=a",
      "gh api orgs/a/repos --input body.json",
      "gh api graphql -f query='mutation { mergePullRequest(input: {}) { a } }'",
      "gh api graphql -F query=@README.md",
      "gh api https://example.invalid/a",
      "gh release create v1",
    ]),
  ).toEqual([]);
});

describe("a folder", () => {
  test("outside is granted for the session, to read or to work in, and is never a home or a folder of settings", () => {
    const { sandbox, gate, shown, grantAll } = planted();
    writeFiles(sandbox.home, {
      "other/.git/HEAD": "",
      "other/lib/a.ts": "",
      ".config/tool/a.toml": "",
      "bin/tool": "",
    });
    expect(shown("cat ../other/lib/a.ts")[0]).toBe("session: Reading files under ~/other/");
    expect(shown("cd ../other && make test")[0]).toBe("session: Every make test; working in ~/other/");
    const reading = grantAll([read("../other/lib/a.ts")]);
    const calls = [
      "cd ../other && git log",
      read("../other/notes.txt"),
      write("../other/a"),
      "touch ../other/a",
      "ls ..",
    ];
    expect(calls.map((call) => gate.verdict(call, reading))).toEqual(["allow", "allow", "ask", "ask", "ask"]);
    for (const path of [
      sandbox.home,
      "/",
      "/etc/hosts",
      `${sandbox.home}/.config`,
      `${sandbox.home}/.config/tool/a.toml`,
      sandbox.folder,
      sandbox.env.CODEX_HOME,
    ]) {
      expect([read(path), write(path), `ls ${path}`, `cd ${path} && make a`].flatMap(shown).join()).not.toMatch(
        /under|orking in|always/,
      );
    }
    for (const path of [`${sandbox.home}/bin/tool`, "/usr/share/a"])
      expect(shown(write(path)).join()).not.toMatch(/orking in/);
  });

  test("is all that its grant lets a command change or read", () => {
    const { sandbox, gate, grantAll, run } = planted();
    const { home, project } = sandbox;
    writeFiles(home, {
      "work/a.txt": "",
      "work/deep/b.txt": "",
      "workshop/c.txt": "PRIVATE",
      "other/notes.txt": "PRIVATE",
    });
    symlinkSync(join(home, "other"), join(home, "work/deep/out"));
    symlinkSync("../../README.md", join(project, "src/api/up"));
    symlinkSync(join(home, "other/notes.txt"), join(project, "src/note"));
    const setting = grantAll([write("src/a.ts"), write("../work/a.txt"), "mkdir a", "touch a", "grep -R a src/api"]);
    setting.grants = setting.grants.filter(({ covers }) => !covers.startsWith("Exactly"));
    const inside = pick(
      "src/a.ts",
      "src/b.ts",
      "src/new",
      "src/api",
      "~/work/a.txt",
      "../work/new",
      "../work/deep",
      "a.txt",
    );
    const leading = pick(
      ...[
        "README.md",
        "src/../README.md",
        "src/api/up",
        "src/note",
        "src/new/up",
        "src/new/out/notes.txt",
        "src/*",
        ".",
      ],
      ...[
        "../workshop/c.txt",
        "../work/../other/notes.txt",
        "../work/deep/out/notes.txt",
        "../work/*/*/*",
        "../work/new/out/a",
      ],
    );
    const path = fc.oneof({ arbitrary: inside, weight: 3 }, leading);
    const simple = fc.oneof(
      joined(pick("cp", "mv", "cp -r", "cp -a", "ln -s", "cat"), path, path),
      joined(
        pick("echo a >", "echo a >>", "echo a | tee", "sed -i s/$/a/", "sed -i../../* s/$/a/", "grep -R PRIV", "cat <"),
        path,
      ),
      joined(pick("cd"), pick("src", "../work", "../work/deep/out", "missing", "..")),
      path.map((each) => `A=${each}; echo a > "$A"`),
      path.map((each) => `for a in ${each}; do echo a > "$a"; done`),
    );
    const lines = sample(fc.oneof(simple, joined(simple, pick("&&", ";"), simple)), 400);
    const granted = [join(project, "src"), join(home, "work")];
    const others = (folder = home) =>
      readdirSync(folder).flatMap((name) => {
        const path = join(folder, name);
        if (name === ".git" || granted.some((each) => isWithin(path, each))) return [];
        const stats = lstatSync(path);
        return stats.isDirectory() ? others(path) : `${path} ${stats.size} ${stats.mtimeMs}`;
      });
    const before = others();
    let allowed = 0;
    for (const line of lines) {
      if (gate.verdict(line, setting) !== "allow") continue;
      allowed++;
      expect(run(line).stdout, line).not.toContain("PRIVATE");
      expect(others(), line).toEqual(before);
    }
    expect(allowed).toBeGreaterThan(25);
  });

  test("is never the workspace, so no set of grants is all edits", () => {
    const { sandbox, gate, grantAll } = planted();
    mkdirSync(join(sandbox.home, "beside"));
    const paths = [
      ".",
      "..",
      "README.md",
      "src/..",
      "src/a.ts",
      "../beside/a",
      "../a",
      sandbox.project,
      sandbox.home,
      "/",
      "*",
    ];
    const opaque = (path) => ({ kind: "edit", tool: "Edit", changes: [{ type: "opaque", path, detail: "" }] });
    const edits = (path) => [
      write(path),
      opaque(path),
      `echo a > ${path}`,
      `tee ${path}`,
      `cp src/a.ts ${path}`,
      `sed -i s/a/b/ ${path}`,
    ];
    const setting = grantAll(paths.flatMap(edits));
    expect(["new.md", "new/a.md"].flatMap(edits).filter((call) => gate.verdict(call, setting) === "allow")).toEqual([]);
  });
});

test.each([
  [
    { type: "families", prefixes: [["npm", "test"]] },
    ["npm test -- a | tail"],
    [
      "timeout 9 npm test",
      "for a in b; do npm test; done",
      "npm -s test",
      "A=b; npm test $A",
      "time npm test",
      "npm test > log",
    ],
  ],
  [
    { type: "families", prefixes: [["git", "add"]] },
    ["git add ."],
    ["git -C pkg add .", "rtk git add .", "cd ../other && git add ."],
  ],
  [{ type: "families", prefixes: [["gh", "api", "user"]] }, ["gh api user"], ["gh api users/a", "gh pr view"]],
  [{ type: "families", prefixes: [["npx", "jest"]] }, [], ["npx jest"]],
  [
    { type: "folders", of: "edit", paths: ["src", ".claude"] },
    [write("src/api/a")],
    ["echo a > src/a", "mv src/a.ts src/z.ts", write(".claude/skills/a/run.sh")],
  ],
  [{ type: "files", of: "edit", paths: ["README.md"] }, [write("README.md")], ["tee README.md"]],
  [{ type: "all", of: "command" }, ["make"], ["nice make", "A=1 make", "make > log", "git push origin fix", "ls /tmp"]],
  [{ type: "all", of: "edit" }, [write("a")], ["echo a > a", write("../other/a")]],
])("the grant %j, as the first version stored it, covers what it did and no more", (stored, covered, others) => {
  const { sandbox, gate } = planted();
  writeFiles(sandbox.project, { "package-lock.json": "" });
  const covering = {
    ...stored,
    ...(stored.paths && { paths: stored.paths.map((path) => join(sandbox.project, path)) }),
  };
  const setting = { grants: [{ id: "g", scope: "session", covering }] };
  expect([...covered, ...others].filter((call) => gate.verdict(call, setting) === "allow")).toEqual(covered);
});
