import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { Sandbox, until } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";
import { startTerminal } from "../../support/terminal.ts";
import { startSayso } from "../sayso.ts";
import { COMMAND_PROMPT, installCodex } from "./launch.ts";
import { escalate, mcpCall, patch } from "./model.ts";

const addRule = (sandbox, ...words) => sandbox.sayso(["rules", "add", ...words]);

describe("where Codex's sandbox lets a call through unasked", () => {
  const sandbox = new Sandbox();
  const exists = (name) => existsSync(join(sandbox.project, name));
  const run = (cmd, more) => ({ tool: "exec_command", input: { cmd, ...more } });
  let sayso: Awaited<ReturnType<typeof startSayso>>;
  let codex: Awaited<ReturnType<typeof installCodex>>;
  let desk: Awaited<ReturnType<typeof codex.open>>;
  const receives = (text) => expect.poll(codex.model.received).toContain(text);

  beforeAll(async () => {
    sayso = await startSayso(sandbox);
    codex = await installCodex(sandbox);
    await sandbox.sayso(["attach", "codex"]);
    desk = await codex.open("--sandbox", "workspace-write");
    await desk.begin(run("touch free.txt"));
    await desk.finished();
  }, 240_000);
  afterEach(async ({ task }) => {
    if (task.result.state === "fail") await sayso.refuseAll();
    await desk.finished();
  });
  afterAll(() => sandbox.close());

  test("the first Deny rule adds a hook, and doctor fails until it is trusted in Codex", async () => {
    expect(exists("free.txt")).toBe(true);
    expect((await addRule(sandbox, "deny", "--command", "touch")).stdout).toContain("once you trust the hook");
    expect((await sandbox.sayso(["doctor"])).stdout).toContain("Codex does not run Sayso's hook");
    const starting = await startTerminal(sandbox, "codex");
    await starting.shows("Trust all and continue");
    // Codex drops the keys that come just after it has drawn this.
    await until(async () => {
      const screen = await starting.screen();
      if (!screen.includes("Trust all and continue")) return true;
      await starting.press(screen.includes("› 2. Trust all") ? "Enter" : "2");
    }, "the hook to be trusted");
    await expect.poll(async () => (await sandbox.sayso(["doctor"])).stdout).toContain("Its hook applies your rules");
    await starting.close();
  });

  test("a Deny rule refuses a command, the model is told why, the log has it, and other commands run", async () => {
    await desk.begin(run("env touch denied.txt"), run("mkdir made"));
    await receives("Sayso: The Deny rule");
    await desk.finished();
    expect([exists("denied.txt"), exists("made")]).toEqual([false, true]);
    const denial = { line: "env touch denied.txt", action: "denied", by: "rule", agent: "Codex" };
    expect(await sandbox.json("log", "--run", `codex:${desk.threadId}`)).toContainEqual(
      expect.objectContaining(denial),
    );
  });

  test("a project's rule holds for a command that names another folder", async () => {
    await addRule(sandbox, "deny", "--command", "rmdir", "--project");
    await desk.begin(run(`rmdir ${sandbox.project}/made`, { workdir: "/usr" }));
    await receives("Sayso: The Deny rule");
    expect(exists("made")).toBe(true);
  });

  test("a Deny rule on a tool refuses an MCP call that Codex approves by itself", async () => {
    await addRule(sandbox, "deny", "--tool", "mcp__easy-going__*");
    await desk.begin({ ...mcpCall("echo", { text: "banned" }), namespace: "mcp__easy_going" });
    await receives("Sayso: The Deny rule");
    expect(codex.mcp.calls).toEqual([]);
  });

  test("an Ask rule holds a call until a device answers, and the terminal says how to answer", async () => {
    await addRule(sandbox, "ask", "--tool", "Edit");
    await desk.begin(patch("*** Add File: no.txt", "+no"), patch("*** Add File: yes.txt", "+yes"));
    const first = await sayso.card("edit");
    expect(first.run).toMatchObject({ agent: "Codex", project: "project", mode: "workspace-write, on-request" });
    expect(JSON.stringify(first.body)).toContain("+no");
    await desk.terminal.shows("sayso inbox");
    await sayso.phone.answer(first, "deny", { text: "Not that file" });
    await receives("Not that file");
    const second = await sayso.card("edit");
    await sayso.phone.answer(second, "allow");
    expect(await sayso.phone.outcome(second)).toMatchObject({ action: "allowed", progress: "resumed" });
    await desk.finished();
    expect([exists("no.txt"), exists("yes.txt")]).toEqual([false, true]);
  });

  test("Stop ends a turn whose call is held, and withdraws its card", async () => {
    await desk.begin(patch("*** Add File: one.txt", "+1"), run("mkdir two"));
    await sayso.card("edit");
    await sayso.phone.stop(`codex:${desk.threadId}`);
    await desk.finished();
    await expect
      .poll(async () => (await sandbox.json("status")).waiting.map(({ line }) => line).join())
      .not.toContain("one.txt");
    expect([exists("one.txt"), exists("two")]).toEqual([false, false]);
  });

  test("with Sayso down, a Deny rule still holds and a call that needs asking is denied", async () => {
    await sayso.whileDown(async () => {
      await desk.begin(run("touch down.txt"), patch("*** Add File: down.txt", "+x"), run("mkdir down"));
      await receives("Nobody could be asked");
      await desk.finished();
    });
    expect([exists("down.txt"), exists("down")]).toEqual([false, true]);
  });

  test("with Sayso suspended, a Deny rule still holds and the desk answers Codex's own prompt", async () => {
    sayso.desktop.daemon.child.kill("SIGSTOP");
    try {
      await desk.begin(run("touch suspended.txt"), escalate("mkdir suspended"));
      await desk.terminal.shows(COMMAND_PROMPT);
      await desk.terminal.press("y");
      await desk.finished();
    } finally {
      sayso.desktop.daemon.child.kill("SIGCONT");
    }
    expect([exists("suspended.txt"), exists("suspended")]).toEqual([false, true]);
  });

  test("a Deny rule holds under codex exec", async () => {
    codex.model.script("Run alone.", run("touch alone.txt"));
    const exec = sandbox.spawn("codex", [
      "exec",
      "--skip-git-repo-check",
      "--sandbox",
      "workspace-write",
      "Run alone.",
    ]);
    exec.child.stdin.end();
    await exec.exited;
    expect(codex.model.received()).toContain("Sayso: The Deny rule");
    expect(exists("alone.txt")).toBe(false);
  });

  test("after a detach, a running session is left alone", async () => {
    await sandbox.sayso(["detach", "codex"]);
    expect(readdirSync(sandbox.env.CODEX_HOME)).not.toContain("hooks.json");
    await desk.begin(run("touch detached.txt"));
    await desk.finished();
    expect(exists("detached.txt")).toBe(true);
    expect(await desk.terminal.screen()).not.toContain("Hook failed");
  });
});

describe("the user's own hooks.json", () => {
  const own = (command) => ({ matcher: "Bash", hooks: [{ type: "command", command }] });

  async function attachedWith(text) {
    const sandbox = scratch();
    const real = join(sandbox.folder, "dotfiles-hooks.json");
    writeFileSync(real, text);
    symlinkSync(real, join(sandbox.env.CODEX_HOME, "hooks.json"));
    await sandbox.sayso(["attach", "codex"]);
    return { sandbox, real, added: await addRule(sandbox, "deny", "--command", "git push") };
  }

  test("keeps its link, layout and hooks, gets Sayso's once, and is as it was after a detach", async () => {
    const saved = `${JSON.stringify({ hooks: { PreToolUse: [own("./é.sh")] } }, null, "\t")}\n`.replaceAll(
      "\n",
      "\r\n",
    );
    const { sandbox, real } = await attachedWith(saved);
    expect((await sandbox.sayso(["attach", "codex"])).stdout).toContain("once you trust the hook");
    expect(JSON.parse(readFileSync(real, "utf8")).hooks.PreToolUse).toMatchObject([own("./é.sh"), { hooks: [{}] }]);
    await sandbox.sayso(["detach", "codex"]);
    expect(readFileSync(real, "utf8")).toBe(saved);
  });

  test("keeps the position of a later hook, to which Codex ties its trust", async () => {
    const { sandbox, real } = await attachedWith("");
    const file = JSON.parse(readFileSync(real, "utf8"));
    file.hooks.PreToolUse.push(own("later"));
    writeFileSync(real, JSON.stringify(file));
    await sandbox.sayso(["detach", "codex"]);
    expect(JSON.parse(readFileSync(real, "utf8")).hooks.PreToolUse).toEqual([{ hooks: [] }, own("later")]);
  });

  test.each(["{ broken", "[]", '{"hooks": {"PreToolUse": {}}}'])(
    "is left alone, with the cause, if it is %s",
    async (text) => {
      const { real, added } = await attachedWith(text);
      expect(added).toMatchObject({ code: 0, stdout: expect.stringContaining("could not add its hook") });
      expect(readFileSync(real, "utf8")).toBe(text);
    },
  );
});
