import { afterAll, expect, test } from "vitest";
import { alsoCovering, replaces } from "../../desktop/gate/index.ts";
import { Sandbox } from "../support/sandbox.ts";
import { command, configOf, gateIn, mcp, plantProject, write } from "./project.ts";

const sandbox = new Sandbox();
plantProject(sandbox);
const gate = gateIn(sandbox);
afterAll(() => sandbox.close());

/** The grant that a call's card offers under words that begin so. */
function granted(call, start, scope = "session") {
  const offer = gate.offers(call).grants.find((each) => each.scope === scope && each.covers.startsWith(start));
  return { id: `${scope}: ${offer.covers}`, ...offer };
}

const exact = granted("npm test -- a", "Exactly");
const family = granted("npm test", "Every");
const two = granted("npm test && make", "Every npm test");
const file = granted(write("src/api/c.ts"), "Edits to src");
const folder = granted(write("src/a.ts"), "Edits to files");
const tool = granted(mcp("db", "read"), "Every use");
const server = granted(mcp("db", "read"), "Every tool", "always");
const lint = granted("npm run lint", "Every");
const all = [exact, family, two, file, folder, tool, server, lint];

test.each([
  [exact, [family, two]],
  [family, [exact, two]],
  [file, [folder]],
  [folder, [file]],
  [tool, [server]],
  [lint, []],
])("grant %# names the other grants that allow some of its calls", (grant, others) => {
  expect(alsoCovering(grant, all, [], sandbox.project).grants).toEqual(others);
});

test.each([
  [{ command: "npm" }, [exact, family, two, lint]],
  [{ command: "npm test" }, [exact, family, two]],
  [{ command: "npm test -- b" }, [family, two]],
  [{ command: "npm testing" }, []],
  [{ command: "npm", project: "/another" }, []],
  [{ command: "npm", action: "ask" }, []],
  [{ tool: "Bash" }, [exact, family, two, lint]],
  [{ tool: "Write" }, [file, folder]],
  [{ tool: "mcp__db__*" }, [tool, server]],
  [{ tool: "mcp__db__drop" }, [server]],
  [{ tool: "mcp__dbx__read" }, []],
])("the rule %j is named by the grants whose calls it also allows", (rule, grants) => {
  const { rules } = configOf({ rules: [{ action: "allow", ...rule }] });
  expect(all.filter((grant) => alsoCovering(grant, [], rules, sandbox.project).rules.length)).toEqual(grants);
});

test("a grant replaces only one that allows no more, for no longer", () => {
  const lasting = granted("npm test", "Every", "always");
  const unsandboxed = granted(command("npm test", { leavesSandbox: true }), "Every");
  const stored = { scope: "session", covering: { type: "folders", of: "edit", paths: [`${sandbox.project}/src/api`] } };
  const pairs = [
    [family, exact],
    [two, family],
    [folder, file],
    [lasting, family],
    [unsandboxed, family],
    [folder, stored],
  ];
  for (const [wide, narrow] of pairs) {
    expect([replaces(wide, narrow, sandbox.project), replaces(narrow, wide, sandbox.project)]).toEqual([true, false]);
  }
  for (const text of ["npm test > log", "npm test $A", "npm test ../other"]) {
    expect(replaces(family, granted(text, "Exactly"), sandbox.project)).toBe(false);
  }
});
