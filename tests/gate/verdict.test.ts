import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { checkRules } from "../../desktop/gate/rules/check.ts";
import { disk } from "../../desktop/workspace/index.ts";
import { modes } from "../../shared/mode.ts";
import { Sandbox } from "../support/sandbox.ts";
import { command, configOf, fetching, gateIn, mcp, plantProject, read, write } from "./project.ts";

const sandbox = new Sandbox();
plantProject(sandbox);
const gate = gateIn(sandbox);
afterAll(() => sandbox.close());

const allow = (command, more) => ({ action: "allow", command, ...more });
const grant = (covering, scope = "session") => ({ id: "g", scope, covering });
const family = (...words) => grant({ type: "families", prefixes: [words] });
const child = { kind: "child", tool: "Task", task: "Look around" };
const search = { kind: "webSearch", tool: "WebSearch", query: "vitest" };
const kinds = (call, setting) => gate.judge(call, setting).flags.map(({ kind }) => kind);

test.each([
  ["default", "allow", "ask", "ask", "ask"],
  ["dontAsk", "allow", "deny", "deny", "deny"],
  ["plan", "allow", "deny", "deny", "ask"],
  ["acceptEdits", "allow", "allow", "ask", "ask"],
  ["auto", "allow", "allow", "allow", "ask"],
  ["bypassPermissions", "allow", "allow", "allow", "allow"],
])("%s mode: reading is %s, an edit %s, a command %s, a tool %s", (mode, ...row) => {
  const columns = [
    [read("src/a.ts"), search, "git status"],
    [write("src/new.ts")],
    ["npm test", child],
    [mcp("db", "query"), fetching("https://example.invalid")],
  ];
  const verdicts = columns.map((calls) => [...new Set(calls.map((call) => gate.verdict(call, { mode })))].join());
  expect(verdicts).toEqual(row);
});

describe("rules", () => {
  test("a rule on a tool covers a whole server, and no server that only begins like it", () => {
    const rules = [
      { action: "allow", tool: "mcp__db__*" },
      { action: "ask", tool: "mcp__db__write" },
      { action: "deny", tool: "mcp__mail" },
    ];
    const calls = [mcp("db", "read"), mcp("db", "write"), mcp("dbx", "read"), mcp("mail", "send"), mcp("mailer", "a")];
    expect(calls.map((call) => gate.verdict(call, { rules }))).toEqual(["allow", "ask", "ask", "deny", "ask"]);
  });

  test("an Allow rule on the shell tool covers only what is plain and unflagged", () => {
    const rules = [{ action: "allow", tool: "Bash" }];
    expect(["make", "make $A", "git push"].map((text) => gate.verdict(text, { rules }))).toEqual([
      "allow",
      "ask",
      "ask",
    ]);
  });

  test("a project's rule holds in that project alone, however its path is spelled", () => {
    symlinkSync(sandbox.project, join(sandbox.folder, "alias"));
    const inProject = (project) => gate.verdict("make", { rules: [allow("make", { project })] });
    const projects = [`${sandbox.project}/`, join(sandbox.folder, "alias"), `${sandbox.project}-two`, sandbox.home];
    expect(projects.map(inProject)).toEqual(["allow", "allow", "ask", "ask"]);
  });

  test("the check that needs no daemon knows a project by its key, or by a folder under it", () => {
    const { rules } = configOf({ rules: [{ action: "deny", command: "make", project: "/code/app" }] });
    const places = [{ cwd: "/code/app/src" }, { cwd: "/trees/a", project: "/code/app" }, { cwd: "/code/apple" }];
    expect(places.map((where) => checkRules(command("make"), rules, where)?.verdict)).toEqual([
      "deny",
      "deny",
      undefined,
    ]);
  });

  test("a rule on a command holds by whichever tool reaches a shell", () => {
    const { config } = gate.context({ rules: [{ action: "deny", command: "git push" }] });
    const both = (input) => {
      const call = { ...mcp("shell", "run"), input };
      return [
        gate.verdict(call, { mode: "bypassPermissions", config }),
        checkRules(call, config.rules, gate.place)?.verdict,
      ];
    };
    const denied = [
      { command: "cd a && git push" },
      { cmd: "git", args: ["push"] },
      { command: ["git", "push"] },
      { commands: ["ls", "git push"] },
      { options: { script: "git push" } },
    ];
    for (const input of denied) expect(both(input)).toEqual(["deny", "deny"]);
    expect(both({ keys: "git push\n" })).toEqual(["ask", "ask"]);
    for (const input of [{ command: "view" }, { body: "git push fails" }])
      expect(both(input)).toEqual(["allow", undefined]);
  });

  test("a Deny rule on Bash holds for every tool that runs a command", () => {
    expect(gate.verdict(command("ls", { tool: "Monitor" }), { rules: [{ action: "deny", tool: "Bash" }] })).toBe(
      "deny",
    );
  });

  test("plan mode counts only inPlan rules, and no rule for an edit", () => {
    const setting = (inPlan) => ({
      mode: "plan",
      rules: [
        allow("npm test", { inPlan }),
        { action: "allow", tool: "mcp__db__*", inPlan },
        { action: "allow", tool: "Write", inPlan },
      ],
      grants: [family("npm", "test"), grant({ type: "server", server: "db" })],
    });
    const calls = ["npm test | tail", mcp("db", "read"), write("a")];
    expect(calls.map((call) => gate.verdict(call, setting(true)))).toEqual(["allow", "allow", "deny"]);
    expect(calls.map((call) => gate.verdict(call, setting(false)))).toEqual(["deny", "ask", "deny"]);
  });

  test("while config.json is broken nothing is allowed in any mode, and the last Deny rules hold", () => {
    const setting = { broken: "Line 3.", rules: [allow("ls"), { action: "deny", command: "rm" }] };
    for (const mode of modes) expect(gate.verdict("ls", { ...setting, mode })).not.toBe("allow");
    expect(gate.judge("ls", setting).reason).toContain("Line 3.");
    expect(gate.verdict("rm a", setting)).toBe("deny");
  });

  test("a tool that always asks does so in every mode but bypass", () => {
    const setting = { rules: [{ action: "allow", tool: "mcp__db__*" }], tools: { "mcp__db__*": "alwaysAsk" } };
    expect(gate.verdict(mcp("db", "drop"), { ...setting, mode: "auto" })).toBe("ask");
    expect(gate.verdict({ ...read("src"), policy: "alwaysAsk" })).toBe("ask");
    expect(gate.verdict(mcp("db", "drop"), { ...setting, mode: "bypassPermissions" })).toBe("allow");
  });
});

describe("an attached run", () => {
  const attached = { gated: false };

  test("is never allowed a call by its mode or for being read-only", () => {
    const calls = ["ls", "npm test", read("src/a.ts"), write("a"), search];
    const verdicts = modes.flatMap((mode) => calls.map((call) => gate.verdict(call, { ...attached, mode })));
    expect(new Set(verdicts)).toEqual(new Set(["ask"]));
  });

  test("allows parts that only read beside a covered one", () => {
    const judged = gate.judge("cd pkg && npm test | tail", { ...attached, grants: [family("npm", "test")] });
    expect(judged).toMatchObject({ verdict: "allow", by: "grant", grants: ["g"] });
  });

  test("asks where the agent's own check forced the prompt", () => {
    const call = command("npm test", { forced: "An ask rule." });
    expect(gate.verdict(call, { ...attached, rules: [allow("npm test")], grants: [family("npm", "test")] })).toBe(
      "ask",
    );
  });

  test("in plan mode leaves edits and commands to the desk", () => {
    const setting = { ...attached, mode: "plan", rules: [allow("npm test")] };
    for (const call of [write("a"), "npm test", "ls; touch a"]) {
      expect(gate.judge(call, setting)).toMatchObject({
        verdict: "ask",
        deskOnly: expect.stringContaining("plan mode"),
      });
    }
    for (const call of ["ls", mcp("db", "read")]) expect(gate.judge(call, setting).deskOnly).toBeUndefined();
  });
});

describe("flags", () => {
  test.each([
    ["../other/notes.txt", ["outside"]],
    ["links/out/new.txt", ["outside"]],
    ["links/dangling", ["outside"]],
    [`${"./".repeat(2040)}links/out/a`, ["outside"]],
    [".git/hooks/pre-commit", ["plantsCode"]],
    ["~/.zshrc", ["plantsCode", "plantsCode", "outside"]],
    [".claude/settings.local.json", ["gate"]],
    [join(sandbox.env.SAYSO_HOME, "config.json"), ["gate", "outside"]],
    [join(sandbox.env.CODEX_HOME, "config.toml"), ["gate", "outside"]],
    [join(sandbox.env.CLAUDE_CONFIG_DIR, "plans/a.md"), ["outside"]],
  ])("no mode but bypass, and no rule or grant, lets an edit reach path %#", (path, flags) => {
    const setting = {
      mode: "auto",
      rules: [{ action: "allow", tool: "Write" }],
      grants: [grant({ type: "all", of: "edit" })],
    };
    const judged = gate.judge(write(path), setting);
    expect(judged.verdict).toBe("ask");
    expect(judged.flags.map(({ kind }) => kind)).toEqual(flags);
    expect(Boolean(judged.deskOnly)).toBe(flags.includes("gate"));
  });

  test("a move is judged at both ends, and a deletion is flagged", () => {
    const edit = (change) => ({ kind: "edit", tool: "apply_patch", changes: [change] });
    expect(kinds(edit({ type: "patch", path: "src/a.ts", diff: "", movePath: "../a.ts" }))).toEqual(["outside"]);
    expect(kinds(edit({ type: "delete", path: "src/a.ts" }))).toEqual(["deletes"]);
  });

  test("leave to write under a folder that holds Sayso's state is for the desk to give", () => {
    const changes = [{ type: "opaque", path: sandbox.folder, detail: "Anything." }];
    expect(gate.judge({ kind: "edit", tool: "permissions", changes }).deskOnly).toBeDefined();
  });

  test("reading a secret asks, by any name and any tool", () => {
    for (const call of [read(".env"), read("links/settings"), fetching(`file://${sandbox.project}/.env`)]) {
      expect(kinds(call)).toEqual(["credentials"]);
    }
  });

  test("a reading tool asks only if a secret is within its reach", () => {
    const search = (tool, input) => kinds({ ...read("."), tool, input });
    expect([search("search"), search("Grep", { glob: ".e*" })]).toEqual([["credentials"], ["credentials"]]);
    expect([search("Grep"), search("Glob"), kinds(read("src"))]).toEqual([[], [], []]);
  });

  test("a grant for a tool that runs commands does not cover one with a red flag", () => {
    const setting = { grants: [grant({ permissions: [{ type: "server", server: "shell" }] })] };
    const verdicts = ["make test", "rm -rf src"].map((command) =>
      gate.verdict({ ...mcp("shell", "run"), input: { command } }, setting),
    );
    expect(verdicts).toEqual(["allow", "ask"]);
  });

  test.each([
    'cd "$X" && rm -r src',
    'if cd "$X"; then rm -r src; fi',
    'git -C "$X" rm -r src',
    'env -C "$X" rm -r src',
  ])("%s says that its folder is unknown, and counts nothing in the old one", (text) => {
    const { flags } = gate.judge(text);
    expect(flags[0].detail).toBe("It removes src, in a folder that cannot be known.");
    expect(flags[0].targets).toBeUndefined();
    expect(flags.map(({ label }) => label)).toContain("Unknown folder");
  });

  test("an absolute path is still known after a move to an unknown folder", () => {
    expect(gate.judge(`cd "$X" && rm -r ${sandbox.project}/src`).flags[0].targets).toEqual([`${sandbox.project}/src`]);
  });

  test("a call in a folder outside the workspace is flagged", () => {
    expect(kinds(command("ls", { cwd: sandbox.home }))).toEqual(["outside"]);
    expect(gate.verdict(command("make", { cwd: sandbox.home }), { rules: [allow("make")] })).toBe("ask");
  });

  test("a program in a virtual environment is not outside, although it is a link to the system's", () => {
    mkdirSync(join(sandbox.project, ".venv/bin"), { recursive: true });
    symlinkSync("/bin/sh", join(sandbox.project, ".venv/bin/python"));
    expect(kinds(".venv/bin/python -m pytest")).toEqual([]);
  });

  test("a run that works inside Sayso's own folder is flagged only for Sayso's files", () => {
    const setting = { place: { ...gate.place, saysoHome: sandbox.project } };
    expect(kinds("npm test; cat src/a.ts", setting)).toEqual([]);
    expect(kinds("touch config.json", setting)).toEqual(["gate"]);
  });

  test("the risky tail of a 10 KB command is flagged, and the flag says where it is", () => {
    const text = `${"echo building; ".repeat(700)}rm -rf uploads`;
    const [flag] = gate.judge(text).flags;
    expect(text.slice(...flag.span)).toBe("rm -rf uploads");
  });
});

describe("what the gate cannot read", () => {
  test("a command over 100 KB is never allowed unasked, counted in bytes", () => {
    const text = `echo ${"é".repeat(50_000)}`;
    const grants = [grant({ type: "command", command: text, folder: sandbox.project })];
    for (const mode of modes) expect(gate.verdict(text, { mode, grants })).not.toBe("allow");
    expect(gate.verdict(text.slice(0, 49_000))).toBe("allow");
  });

  test("padding a command past the limit does not get it round the desk", () => {
    expect(gate.judge(`sayso rules remove 1 #${"a".repeat(100_000)}`).deskOnly).toBeDefined();
  });

  test("a command for another shell is not plain, and Deny rules still hold for it", () => {
    const rules = [allow("npm test"), { action: "deny", command: "git push" }];
    const verdicts = ["ls", "npm test", "git push"].map((text) =>
      gate.verdict(command(text, { foreignShell: true }), { rules }),
    );
    expect(verdicts).toEqual(["ask", "ask", "deny"]);
  });

  test("nesting without end asks", () => {
    const rules = [{ action: "deny", command: "git push" }];
    const nested = (open, close) => `${open.repeat(3000)}git${close.repeat(3000)} push`;
    for (const text of [nested("eval $(", ")"), nested("env ", ""), nested("( ", " )"), nested("eval ", "")]) {
      expect(gate.verdict(text, { mode: "bypassPermissions", rules })).not.toBe("allow");
    }
  });

  test("no padding hides the folder that a command could write in", () => {
    const padded = `cd .git; cd missing; echo ${"a ".repeat(10_000)}; tee hooks/pre-commit`;
    expect(gate.judge(padded).flags.map(({ kind }) => kind)).toContain("plantsCode");
  });

  test("thousands of here-documents are read one to a line, and not all in one", () => {
    expect(gate.verdict("cat <<E\nE\n".repeat(2500))).toBe("allow");
    expect(gate.judge(`cat ${"<<E ".repeat(2500)}`).reason).toContain("nested too deeply");
  });

  test("no text makes the gate throw", () => {
    const pieces = [
      "git ",
      "rm ",
      "sudo ",
      "sh -c ",
      "cd ",
      "-",
      "$(",
      ")",
      "'",
      '"',
      "`",
      "*",
      "/",
      "~",
      "\0",
      "\n",
      "|",
      "<<",
      "constructor ",
    ];
    const text = fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: "binary", maxLength: 3 })));
    const property = fc.property(text, (parts) => void gate.offers(parts.join("")));
    expect(() => fc.assert(property, { seed: 1, numRuns: 1000 })).not.toThrow();
  });
});

describe("guardrails hold under bypass", () => {
  const bypass = { mode: "bypassPermissions" };
  const one = { id: "1", name: "helper" };

  test("a file is written only as the run last read it", () => {
    const judge = (path, seen) => gate.judge(write(path), { ...bypass, reads: seen });
    expect(judge("src/a.ts", () => undefined)).toMatchObject({
      verdict: "deny",
      by: "guardrail",
      reason: expect.stringContaining("not been read"),
    });
    expect(judge("src/a.ts", () => "older").reason).toContain("has changed");
    expect(judge("src/a.ts", disk.fingerprint).verdict).toBe("allow");
    expect(judge("src/new.ts", () => undefined).verdict).toBe("allow");
  });

  test("children stop at depth 2", () => {
    const verdicts = [[], [one], [one, one]].map((lineage) => gate.verdict(child, { ...bypass, lineage }));
    expect(verdicts).toEqual(["allow", "allow", "deny"]);
  });

  test("an explore child, and its own child, can only read", () => {
    const setting = { ...bypass, lineage: [{ ...one, explore: true }, one] };
    const calls = ["git log", read("src"), search, write("a"), "npm test", mcp("db", "read")];
    expect(calls.map((call) => gate.verdict(call, setting))).toEqual([
      "allow",
      "allow",
      "allow",
      "deny",
      "deny",
      "deny",
    ]);
  });

  test("a child gets the strictest of its own mode and its ancestors'", () => {
    expect(gate.verdict("make", { mode: "default", lineage: [{ ...one, ...bypass }] })).toBe("ask");
    expect(
      gate.verdict("make", {
        ...bypass,
        lineage: [
          { ...one, mode: "plan" },
          { ...one, mode: "auto" },
        ],
      }),
    ).toBe("deny");
  });

  test("a child writes only within its scope and each ancestor's", () => {
    const setting = {
      ...bypass,
      lineage: [
        { ...one, writeScope: ["src"] },
        { ...one, writeScope: ["src/api", "docs"] },
      ],
    };
    const outside = [
      write("docs/a"),
      write("src/a"),
      write("src/api/../a"),
      "touch docs/a",
      "echo a > src/a",
      "mv src/a.ts src/api",
    ];
    for (const call of outside) expect(gate.verdict(call, setting)).toBe("deny");
    for (const call of [write("src/api/a"), "cp src/a.ts src/api"]) expect(gate.verdict(call, setting)).toBe("allow");
    expect(gate.verdict("node -e 1", setting)).toBe("ask");
  });

  test("bypass lifts the workspace's boundary for the primary run alone", () => {
    expect(gate.verdict(write("../a"), bypass)).toBe("allow");
    expect(gate.verdict(write("../a"), { ...bypass, lineage: [one] })).toBe("ask");
  });
});

test("a here-document that bash 3 would end early is plain only where that cannot be the shell", () => {
  const text = `git commit -m "$(cat <<'EOF'\n)"; touch marker; "\nEOF\n)"`;
  const verdicts = [true, false].map((oldBash) =>
    gate.verdict(text, { mode: "auto", place: { ...gate.place, oldBash } }),
  );
  expect(verdicts).toEqual(["ask", "allow"]);
});

test("substitutions are read only to a small depth, and what lies deeper asks", () => {
  const rules = [{ action: "deny", command: "git push" }];
  const judged = gate.judge(`${"echo $(".repeat(2000)}git push${")".repeat(2000)}`, {
    mode: "bypassPermissions",
    rules,
  });
  expect(judged.verdict).toBe("ask");
  expect(judged.parts.length).toBeLessThan(20);
});

test("a forced push is flagged as irreversible once", () => {
  expect(gate.judge("git push --force").flags.map(({ kind }) => kind)).toEqual(["irreversible", "publishes"]);
});

test("a verdict gives each program with its words and its folder", () => {
  expect(gate.judge('cd pkg && rtk git -C .. commit -am "a b"; git add $A').commands.slice(2)).toMatchObject([
    {
      program: "git",
      operands: ["commit"],
      options: [{ name: "-C" }, { name: "-a" }, { name: "-m", value: "a b" }],
      isExact: true,
      folder: sandbox.project,
    },
    { words: ["git", "add", "$A"], isExact: false, folder: `${sandbox.project}/pkg` },
  ]);
});
