import { afterAll, expect, test } from "vitest";
import { Sandbox } from "../support/sandbox.ts";
import { command, fetching, gateIn, mcp, plantProject, write } from "./project.ts";

const sandbox = new Sandbox();
plantProject(sandbox);
const gate = gateIn(sandbox);
afterAll(() => sandbox.close());

const shown = (call, setting) =>
  gate.offers(call, setting).grants.map(({ scope, covers, deskOnly }) => `${deskOnly ? "desk" : scope}: ${covers}`);
const offered = (call, type, setting) =>
  gate.offers(call, setting).grants.find(({ covering }) => covering.permissions.every((each) => each.type === type));
const holding = (offer) => ({ grants: [{ id: "g", ...offer }] });

test("a command's grants lead with its family, and all commands is for the desk", () => {
  expect(shown("npm test -- a")).toEqual([
    "session: Every npm test",
    "always: Every npm test",
    "session: Exactly npm test -- a, in project",
    "always: Exactly npm test -- a, in project",
    "desk: All plain commands that are not flagged",
  ]);
});

test.each([
  ["npm install left-pad", "npm install"],
  ["npm run build -- --watch", "npm run build"],
  ["cd pkg && CI=1 npm test 2>&1 | tail -5", "npm test"],
  ["git add -A && git commit -m a && git status", "git add and git commit"],
  ["pnpm --filter web test", "pnpm test"],
  ["make -j4 test", "make test"],
  ["python -m pytest -x", "python -m pytest"],
  ["uv run pytest tests", "uv run pytest"],
  ["uv run python -m pytest -q", "uv run python -m pytest"],
  ["npx tsc --noEmit", "npx tsc"],
  ["bundle exec rails test a", "bundle exec rails test"],
  ["node scripts/build.js --fast", "node scripts/build.js"],
  ["node --test src", "node --test"],
  ["bash scripts/test.sh a", "bash scripts/test.sh"],
  ["docker compose exec web pytest -x", "docker compose exec web pytest"],
  ["gh pr view 1 && gh api repos/a/b/pulls/1", "gh command that only reads, such as gh api and gh pr view"],
  ["gh api https://example.invalid/a", "gh api https://example.invalid/a"],
  ["git -C pkg --no-pager commit -m a", "git commit"],
  ["kubectl --context prod get pods", "kubectl --context prod get"],
  ["make -j4 | tail", "plain make"],
  ["timeout 60 npm test", "npm test"],
  ["rtk git add . && rtk test cargo test", "git add and cargo test"],
  ["./timeout 60 npm test", "./timeout 60 npm test"],
  ["PYTHONPATH=src pytest -x", "PYTHONPATH=src pytest"],
  ["export STAGE=one && make test", "export STAGE=one and make test"],
  ["source .venv/bin/activate && pytest", "source .venv/bin/activate and pytest"],
  ["for a in build test; do make $a; done", "make build and make test"],
  ['name=$(gh pr view) && echo "$name"', "gh command that only reads, such as gh api and gh pr view"],
  ["rm -rf build", "rm of build output, or of the run's own temporary files"],
  ["mkdir -p a", "mkdir"],
  ["pnpm tsx src/a.ts --fast", "pnpm tsx src/a.ts"],
  ["pnpm build --watch", "pnpm build"],
  ["bun run dev", "bun run dev"],
  ["yarn workspace web add react", "yarn workspace web add"],
  ["mvn -pl core test", "mvn test"],
  ["mvn -B -ntp test", "mvn test"],
  ["cargo --locked test", "cargo test"],
  ["./gradlew -i test", "./gradlew test"],
])("the family of %s is %s", (text, family) => {
  expect(offered(text, "family")?.covers).toBe(`Every ${family}`);
});

test.each([
  ...["bash", "python", "node -e 1", "env make", "xargs make", "uv run", "npx eslint .", "npm run", "make $A"],
  ...[
    "sed -i s/a/b/ README.md",
    "tee a",
    "PATH=. make",
    "export NODE_OPTIONS=a",
    "docker run alpine",
    "pnpm --unheard-of a test",
  ],
  ...[
    "cp a b",
    "mv a b",
    "pnpm tsx",
    "java -version",
    "ruby -v",
    "cmake -E true",
    "nvm ls",
    "volta list",
    "irb",
    "sqlite3",
  ],
])("%s has no family, only its exact text", (text) => {
  expect(offered(text, "family")).toBeUndefined();
  expect(gate.verdict(text, holding(offered(text, "command")))).toBe("allow");
});

test("an exact grant is for that text in that folder", () => {
  const setting = holding(offered("make > log", "command"));
  const calls = ["make > log", "make > log ", "make > log; make", command("make > log", { cwd: "pkg" })];
  expect(calls.map((call) => gate.verdict(call, setting))).toEqual(["allow", "ask", "ask", "ask"]);
});

test.each([
  ["uv run pytest", ["uv run python a.py", "uv run pytest ../other", "uv run pytest $A"]],
  ["git commit -m a", ["git push", "git commit -F .env", "git commit -m a > log"]],
  ["git rebase main", ["git rebase -x make main"]],
  ["kubectl exec pod ls", ["kubectl exec pod -- make"]],
])("the family of %s reaches no further", (text, others) => {
  const setting = holding(offered(text, "family"));
  for (const other of others) expect(gate.verdict(other, setting), other).toBe("ask");
});

test("an edit's grants are for its file or a folder above it, but never the workspace's root", () => {
  expect(shown(write("src/api/c.ts"))).toEqual([
    "session: Edits to files under src/",
    "always: Edits to files under src/",
    "session: Edits to files under src/api/",
    "session: Edits to src/api/c.ts",
    "always: Edits to src/api/c.ts",
    "desk: All edits that are not flagged",
  ]);
  expect(shown(write("README.md", "src/a.ts"))[0]).toBe("session: Edits to README.md; edits to files under src/");
  const setting = holding(offered(write("src/a.ts"), "folder"));
  const calls = [
    write("src/api/new.ts"),
    write("src2/a"),
    write("src/../a"),
    write("src/a", "b"),
    write("src/.git/config"),
  ];
  expect(calls.map((call) => gate.verdict(call, setting))).toEqual(["allow", "ask", "ask", "ask", "ask"]);
});

test("a host's grant is for that very host", () => {
  const setting = holding(offered(fetching("https://Docs.Example.invalid/a"), "host"));
  const hosts = [
    "docs.example.invalid.b.invalid",
    "docs.example.invalid@b.invalid",
    "docs.example.invalid\\@b.invalid",
    "docs.example.invalid:81",
  ];
  expect(gate.verdict(fetching("https://docs.example.invalid/b?c"), setting)).toBe("allow");
  for (const host of hosts) expect(gate.verdict(fetching(`https://${host}/`), setting)).toBe("ask");
});

test("a sessionOnly tool gets no lasting grant, and one from before counts no more", () => {
  const tools = { mcp__db__drop: "sessionOnly" };
  expect(shown(mcp("db", "drop"), { tools })).toEqual(["session: Every use of mcp__db__drop"]);
  expect(gate.verdict(mcp("db", "drop"), { tools, ...holding(offered(mcp("db", "read"), "server")) })).toBe("ask");
});

test.each([
  ["a flagged call", "make && git push", {}],
  ["a call under an Ask rule", "make", { rules: [{ action: "ask", command: "make" }] }],
  ["a forced prompt", command("make", { forced: "A safety check." }), { gated: false }],
  ["a tool that always asks", { ...mcp("db", "drop"), policy: "alwaysAsk" }, {}],
  ["a tool in plan mode", mcp("db", "read"), { mode: "plan" }],
  ["any call under a broken config.json", "make", { broken: "Line 3." }],
])("%s gets no grant, and a hint that says why", (_, call, setting) => {
  expect(gate.offers(call, setting)).toMatchObject({ grants: [], hint: expect.any(String) });
});

test.each([
  ["Claude Code's own rule Bash(make:*) asks for this.", "change that rule"],
  [
    "This command changes directory before running a version-control command, which can pick up untrusted hooks",
    "run cd",
  ],
  ["This command changes folder more than once, so it's hard to tell where it runs.", "run cd"],
  ["find with '-exec' can run commands, so a general rule for find doesn't cover it.", "simpler commands"],
  ["A new kind of check", "each time"],
])("a forced prompt says why it has no grant, and what would stop the asking: %s", (forced, remedy) => {
  const { hint } = gate.offers(command("make a", { forced }), { gated: false });
  expect(hint).toContain(forced);
  expect(hint.replace(forced, "")).toContain(remedy);
});

test("only a grant from a card that left the sandbox covers a call that leaves it", () => {
  const leaving = command("npm test", { leavesSandbox: true });
  const rules = [{ action: "allow", command: "npm test" }];
  expect(gate.verdict(leaving, { mode: "auto", rules, ...holding(offered("npm test", "family")) })).toBe("ask");
  expect(gate.verdict(command("ls", { leavesSandbox: true }))).toBe("ask");
  const offer = offered(leaving, "family");
  expect(offer.covers).toBe("Every npm test, outside the sandbox too");
  expect(gate.verdict(leaving, holding(offer))).toBe("allow");
});

test("an attached run that prompts for a reading command is offered its family", () => {
  expect(offered("cd pkg && git log | head", "family", { gated: false }).covers).toBe("Every git log and head");
});

test.each([
  ["npm install left-pad | tail", "npm install"],
  ["npm test && git push origin main", "git push"],
  ["git push --force origin main", "git push --force origin main"],
  ["rm -rf 'my files'", "rm -rf 'my files'"],
  ["sh -c 'git push'", "git push"],
])("Always deny on %s writes a rule on %s, which denies it", (text, prefix) => {
  const { covers, rules } = gate.offers(text).denyRule;
  expect(covers).toBe(`Every ${prefix}, in project`);
  expect(rules).toEqual([{ action: "deny", command: prefix, project: sandbox.project }]);
  expect(gate.verdict(text, { rules })).toBe("deny");
});
