import { expect, test } from "vitest";
import { effectiveRules, looserPermission, rulesIn } from "../../../desktop/agents/opencode/permissions.ts";
import { applyTaskMode } from "../../../desktop/agents/opencode/task-mode.ts";

function inMode(mode, config) {
  applyTaskMode(config, mode);
  return (agent, permission) => {
    const { general, specific } = effectiveRules([...rulesIn(config), ...rulesIn(config.agent[agent])], permission);
    return [general, ...specific.map(({ pattern, action }) => `${action} ${pattern}`)];
  };
}

test("a task asks before commands, edits, fetches and MCP tools, under every agent, and keeps the user's rules", () => {
  const action = inMode("default", {
    mcp: { "my.db": {} },
    permission: { bash: { "rm *": "deny", ls: "allow" }, webfetch: "deny", my_db_drop: "deny" },
    agent: { reviewer: { permission: "allow" } },
  });
  expect(action("build", "bash")).toEqual(["ask", "deny rm *", "allow ls"]);
  expect(["edit", "webfetch", "my_db_query", "my_db_drop"].flatMap((name) => action("general", name))).toEqual([
    "ask",
    "deny",
    "ask",
    "deny",
  ]);
  expect(action("reviewer", "bash")).toEqual(["ask"]);
  // With no rule of the user's, opencode's own denial stands.
  expect([action("plan", "edit"), action("explore", "edit")]).toEqual([[undefined], [undefined]]);
});

test("acceptEdits lets the build agent edit, but for what the user denies", () => {
  const action = inMode("acceptEdits", { permission: { edit: { "*": "ask", "*.pem": "deny" } } });
  expect(action("build", "edit")).toEqual(["allow", "deny *.pem"]);
  expect([action("plan", "edit")[0], action("build", "bash")[0]]).toEqual(["ask", "ask"]);
  expect(inMode("acceptEdits", { permission: { edit: "deny" } })("build", "edit")).toEqual(["deny"]);
});

test("an agent is looser than another if it allows a command that the other asks about or denies", () => {
  const rules = (permission) => rulesIn({ permission: { "*": "allow", ...permission } });
  const plan = rules({ plan_exit: "allow", edit: { "*": "deny", ".opencode/plans/*.md": "allow" } });
  expect(looserPermission(plan, rules({ plan_exit: "deny", edit: "ask" }))).toBe(undefined);
  expect(looserPermission(plan, rules({ bash: "ask" }))).toBe("bash");
  expect(looserPermission(plan, rules({ bash: { "git push *": "deny" } }))).toBe("bash");
});
