import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { filesHolding } from "../../support/files.ts";
import { FORM } from "../driver.ts";
import { COMMAND_PROMPT } from "./launch.ts";
import { escalate, mcpCall, patch } from "./model.ts";
import { tappedCodex } from "./tapped.ts";

const stage = tappedCodex(({ env }) => {
  mkdirSync(join(env.CODEX_HOME, "rules"));
  writeFileSync(join(env.CODEX_HOME, "rules", "own.rules"), 'prefix_rule(pattern=["make"], decision="prompt")\n');
});
const receives = (text) => expect.poll(stage.model.received).toContain(text);
const kindsOf = (card) => card.choices.map(({ kind }) => kind);

describe("commands", () => {
  test("the card has the command as the model wrote it, with its reason and the user's prompt", async () => {
    const command = `printf '%s\\n' "it's $HOME" \\! \`id\` é^ > quoted.txt\nls`;
    const asked = await stage.desk.begin(escalate(command));
    const card = await stage.sayso.card("command");
    expect(card).toMatchObject({ body: { command, arguments: [] }, says: "It has to write.", asked });
    expect(card.run.mode).toBe("read-only, on-request");
    await stage.phone.answer(card, "deny");
    await stage.desk.terminal.hides(COMMAND_PROMPT);
  });

  test("both sides learn the outcome while the command is still running", async () => {
    for (const by of ["device", "desk"]) {
      await stage.desk.begin(escalate(`until test -e go-${by}; do sleep 0.05; done`));
      const card = await stage.sayso.card("command");
      await stage.desk.terminal.shows(COMMAND_PROMPT);
      await (by === "desk" ? stage.desk.terminal.press("y") : stage.phone.answer(card, "allow"));
      expect(await stage.phone.outcome(card)).toMatchObject(by === "desk" ? { by } : { by, progress: "resumed" });
      await stage.desk.terminal.hides(COMMAND_PROMPT);
      writeFileSync(join(stage.sandbox.project, `go-${by}`), "");
      await stage.desk.finished();
    }
  });

  test("an Allow that crosses a No at the desk is not reported as resumed", async () => {
    await stage.desk.begin(escalate("touch crossed.txt"));
    const card = await stage.sayso.card("command");
    await stage.desk.terminal.shows(COMMAND_PROMPT);
    const release = stage.tap.hold();
    await stage.desk.terminal.press("Escape");
    await stage.desk.finished();
    const before = stage.tap.sent.length;
    await stage.phone.answer(card, "allow");
    await expect.poll(() => stage.tap.sent.slice(before)).toMatchObject([{ result: { decision: "accept" } }]);
    release();
    expect(await stage.phone.outcome(card)).toMatchObject({ action: "denied", by: "desk" });
    expect(stage.exists("crossed.txt")).toBe(false);
  });

  test("a Sayso rule does not answer a prompt that one of Codex's own rules forced", async () => {
    await stage.sandbox.sayso(["rules", "add", "allow", "--command", "make"]);
    for (const move of [{ tool: "exec_command", input: { cmd: "make all" } }, escalate("make all")]) {
      await stage.desk.begin(move);
      const card = await stage.sayso.card("command");
      expect(kindsOf(card)).not.toContain("grant");
      await stage.phone.answer(card, "deny");
      await stage.desk.finished();
    }
  });

  test("a Deny rule answers the prompt, and the model is told why", async () => {
    await stage.sandbox.sayso(["rules", "add", "deny", "--command", "mkdir"]);
    await stage.desk.begin(escalate("mkdir refused"));
    await receives("That request was denied");
    expect(stage.exists("refused")).toBe(false);
  });

  test("extra permissions for a command are on its card, and no grant is offered", async () => {
    const extra = {
      sandbox_permissions: "with_additional_permissions",
      additional_permissions: { network: { enabled: true } },
    };
    await stage.desk.begin({
      tool: "exec_command",
      input: { cmd: "touch extra.txt", justification: "Network.", ...extra },
    });
    const card = await stage.sayso.card("command");
    expect(card.body.arguments).toMatchObject([
      { name: "additionalPermissions", value: expect.stringContaining("network") },
    ]);
    expect(kindsOf(card)).not.toContain("grant");
    await stage.phone.answer(card, "deny");
  });

  test("Deny and stop closes the prompt, and its reason is there for the model's next turn", async () => {
    await stage.desk.begin(escalate("touch one.txt"), escalate("touch two.txt"));
    await stage.phone.answer(await stage.sayso.card("command"), "denyAndStop", { text: "Wrong branch" });
    await stage.shows({ state: "stopped" });
    await stage.desk.terminal.hides(COMMAND_PROMPT);
    expect(stage.model.received()).toBe("");
    await stage.message("Go on");
    await receives("Wrong branch");
    await stage.phone.answer(await stage.sayso.card("command"), "deny");
  });
});

test("one card shows a file that is changed and moved, one that is added and one that is deleted", async () => {
  writeFileSync(join(stage.sandbox.project, "before.txt"), "old\nkept\n");
  writeFileSync(join(stage.sandbox.project, "gone.txt"), "bye\n");
  const moved = ["*** Update File: before.txt", "*** Move to: after.txt", "@@", "-old", "+new"];
  await stage.desk.begin(patch(...moved, "*** Delete File: gone.txt", "*** Add File: hello.txt", "+hello"));
  const card = await stage.sayso.card("edit");
  expect(card.body.files).toMatchObject([
    { path: "before.txt", movedTo: "after.txt", hunks: [{ lines: ["-old", "+new", " kept"] }] },
    { path: "gone.txt", status: "deleted", hunks: [{ lines: ["-bye"] }] },
    { path: "hello.txt", status: "added", hunks: [{ lines: ["+hello"] }] },
  ]);
  await stage.sayso.whileDown(() => {});
  await stage.phone.answer(card, "allow");
  expect(await stage.phone.outcome(card)).toMatchObject({ action: "allowed", progress: "resumed" });
  expect(readFileSync(join(stage.sandbox.project, "after.txt"), "utf8")).toBe("new\nkept\n");
});

describe("requests for permissions", () => {
  const request = (permissions) => ({ tool: "request_permissions", input: { reason: "To build.", permissions } });

  test("Allow grants what was asked, for this turn only, and says that Codex does not confirm it", async () => {
    await stage.desk.begin(request({ network: { enabled: true } }));
    const card = await stage.sayso.card("tool");
    expect(card).toMatchObject({ leavesSandbox: true, body: { arguments: [{ name: "network" }, { name: "lasts" }] } });
    expect(kindsOf(card)).not.toContain("grant");
    await stage.phone.answer(card, "allow");
    expect(await stage.phone.outcome(card)).toMatchObject({ action: "allowed", progress: "unconfirmed" });
    await receives('{"permissions":{"network":{"enabled":true},"file_system":null},"scope":"turn"}');
  });

  test("a phone cannot give leave to write to Codex's or Sayso's settings, or to a folder that holds them", async () => {
    const { env, folder } = stage.sandbox;
    for (const path of [stage.tap.home, env.SAYSO_HOME, folder]) {
      await stage.desk.begin(request({ file_system: { write: [path] } }));
      const card = await stage.sayso.card("edit");
      expect(kindsOf(card), path).not.toContain("allow");
      await stage.phone.answer(card, "deny");
      await receives('{"permissions":{"network":null,"file_system":null},"scope":"turn"}');
      await stage.desk.finished();
    }
  });
});

describe("MCP", () => {
  test("a denied tool is not called, and the model gets the reason", async () => {
    await stage.desk.begin(mcpCall("echo", { text: "unheard" }));
    const card = await stage.sayso.card("tool");
    expect(card.body).toMatchObject({
      server: "tiny",
      tool: "mcp__tiny__echo",
      arguments: [{ name: "text", value: "unheard" }],
    });
    await stage.phone.answer(card, "deny", { text: "Not that server" });
    expect(await stage.phone.outcome(card)).toMatchObject({ action: "denied", progress: "resumed" });
    await receives("Not that server");
    expect(stage.mcp.calls).toEqual([]);
  });

  test("a tool that Codex is set to ask about every time is offered no grant, and any other is", async () => {
    for (const server of ["strict", "tiny"]) {
      await stage.desk.begin({ ...mcpCall("echo", { text: "again" }), namespace: `mcp__${server}` });
      const card = await stage.sayso.card("tool");
      expect(kindsOf(card).includes("grant")).toBe(server === "tiny");
      await stage.phone.answer(card, "denyAndStop");
      expect(await stage.phone.outcome(card)).toMatchObject({ action: "denied", by: "device" });
      await stage.desk.finished();
    }
  });

  test("an argument is shown whatever its name", async () => {
    await stage.desk.begin(mcpCall("echo", { text: "seen", prototype: "unseen" }));
    const card = await stage.sayso.card("tool");
    expect(card.body.arguments).toContainEqual({ name: "prototype", value: "unseen" });
    await stage.phone.answer(card, "deny");
  });

  test("a declined form reaches its server as declined", async () => {
    await stage.desk.begin(mcpCall("form", FORM));
    await stage.phone.answer(await stage.sayso.card("tool"), "allow");
    await stage.phone.answer(await stage.sayso.card("form"), "decline");
    await expect.poll(() => stage.mcp.answers).toMatchObject([{ action: "decline" }]);
  });
});

test("each question is answered under its own id, with Other and a secret", async () => {
  const options = ["Postgres", "SQLite"].map((label) => ({ label, description: "A database." }));
  const questions = [
    { id: "database", header: "Database", question: "Which one?", options },
    { id: "prototype", header: "Cache", question: "Which one?", options },
    { id: "token", header: "Token", question: "Paste the token", options, isSecret: true },
  ];
  await stage.desk.begin(["I need three things.", { tool: "request_user_input", input: { questions } }]);
  const card = await stage.sayso.card("question");
  expect(card.says).toBe("I need three things.");
  expect(card.body.questions).toMatchObject([
    { id: "database", other: true },
    { id: "prototype" },
    { id: "token", secret: true },
  ]);
  expect(card.body.questions.some(({ multiple }) => multiple)).toBe(false);
  const replies = [
    { id: "token", picked: [], text: "hunter2" },
    { id: "prototype", picked: [], text: "Redis" },
    { id: "database", picked: ["SQLite"] },
  ];
  await stage.phone.answer(card, "send", { replies });
  await receives("SQLite");
  expect(JSON.parse(stage.model.received()).answers).toEqual({
    database: { answers: ["SQLite"] },
    prototype: { answers: ["None of the above", "user_note: Redis"] },
    token: { answers: ["None of the above", "user_note: hunter2"] },
  });
  await stage.phone.outcome(card);
  expect(filesHolding(stage.sandbox.env.SAYSO_HOME, "hunter2")).toEqual([]);
});

describe("after an update of Codex", () => {
  const approval = "item/commandExecution/requestApproval";
  const alterApproval = (change) => {
    stage.tap.alter = (message) => (message.method === approval ? change(message) : message);
  };

  async function deskAnswersBehindNotice(name) {
    await stage.desk.begin(escalate(`touch ${name}`));
    const card = await stage.sayso.card("notice");
    expect(kindsOf(card)).toEqual(["dismiss"]);
    await stage.desk.terminal.shows(COMMAND_PROMPT);
    await stage.desk.terminal.press("y");
    await stage.phone.outcome(card);
    await expect.poll(() => stage.exists(name)).toBe(true);
  }

  test("a request with changed fields gets a notice, the terminal answers it, and doctor names the field", async () => {
    alterApproval((message) => ({ ...message, params: { ...message.params, command: ["touch", "private.txt"] } }));
    await deskAnswersBehindNotice("changed.txt");
    const { stdout } = await stage.sandbox.sayso(["doctor"]);
    expect(stdout).toContain(`${approval}: could not read command`);
    expect(stdout).not.toContain("private.txt");
  });

  test("a request of a new kind gets a notice, and the terminal answers it", async () => {
    alterApproval((message) => ({ ...message, method: "item/teleport/requestApproval" }));
    await deskAnswersBehindNotice("new-kind.txt");
  });

  test("a prompt that Sayso is never sent gets a notice, and the terminal answers it", async () => {
    alterApproval(() => undefined);
    await deskAnswersBehindNotice("unsent.txt");
  });

  test("a new field is shown on the card, and no grant is offered", async () => {
    alterApproval((message) => ({ ...message, params: { ...message.params, runAs: "root" } }));
    await stage.desk.begin(escalate("touch field.txt"));
    const card = await stage.sayso.card("command");
    expect(card.body.arguments).toEqual([{ name: "runAs", value: "root" }]);
    expect(kindsOf(card)).not.toContain("grant");
    await stage.phone.answer(card, "deny");
  });
});
