import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, onTestFinished } from "vitest";
import { Sandbox } from "../../support/sandbox.ts";
import { startSayso } from "../sayso.ts";
import { installCodex } from "./launch.ts";
import { startTap } from "./tap.ts";

const METHODS = [
  "initialize",
  "initialized",
  "thread/loaded/list",
  "thread/read",
  "thread/section/move",
  "thread/compact/start",
  "thread/settings/update",
  "thread/resume",
  "thread/unsubscribe",
  "thread/backgroundTerminals/list",
  "thread/backgroundTerminals/terminate",
  "hooks/list",
  "skills/list",
  "thread/inject_items",
  "turn/start",
  "turn/steer",
  "turn/interrupt",
];

/**
 * One Codex and one Sayso for all of a file's tests, with a tap between them. After each test it checks that Sayso sent
 * only what it may: the listed methods, no error, and nothing that sets a policy or outlasts the turn.
 */
export function tappedCodex(prepare = () => {}) {
  const sandbox = new Sandbox();
  const stage = {
    sandbox,
    exists: (name) => existsSync(join(sandbox.project, name)),
    runOf: (desk = stage.desk) => `codex:${desk.threadId}`,
    /** Waits until a terminal's run looks like this. */
    shows: (view, desk) => expect.poll(() => stage.sayso.run(stage.runOf(desk))).toMatchObject(view),
    /** Gives a terminal's run an order, and waits until that has ended. */
    order: async (order, desk) => (await stage.sayso.order(stage.runOf(desk), order)).ended,
    message: (text, desk) => stage.order({ type: "message", text }, desk),
    /** A further terminal, for one test. */
    async openDesk(...words) {
      const desk = await stage.open(...words);
      onTestFinished(desk.terminal.close);
      return desk;
    },
  };

  beforeAll(async () => {
    prepare(sandbox);
    stage.sayso = await startSayso(sandbox);
    stage.phone = stage.sayso.phone;
    Object.assign(stage, await installCodex(sandbox));
    stage.desk = await stage.open();
    stage.tap = await startTap(sandbox);
    await sandbox.sayso(["attach", "codex"], { env: { CODEX_HOME: stage.tap.home } });
    await stage.desk.begin("Ready.");
    await stage.sayso.run(({ detail }) => detail === "Ready.");
    await stage.desk.finished();
  }, 240_000);

  afterEach(async ({ task }) => {
    if (task.result.state === "fail") await stage.sayso.refuseAll();
    stage.tap.alter = (message) => message;
    await stage.desk.finished();
    for (const { method, error, params, result } of stage.tap.sent) {
      if (method) expect(METHODS).toContain(method);
      expect(error).toBeUndefined();
      expect(JSON.stringify(params ?? {})).not.toMatch(/"(approval\w*|sandbox\w*|permissions|config|cwd)":/);
      expect(JSON.stringify(result ?? {})).not.toMatch(/ForSession|Amendment|persist|"scope":"session"/);
    }
  });

  afterAll(() => sandbox.close());
  return stage;
}
