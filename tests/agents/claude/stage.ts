import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startDesktop } from "../../support/desktop.ts";
import { startMcpServer } from "../../support/mcp-server.ts";
import { pairPhone } from "../../support/phone.ts";
import { Sandbox, until } from "../../support/sandbox.ts";
import { attachUnchecked, startClaude, withServer } from "./launch.ts";
import { startModel } from "./model.ts";

export const PROMPT = "Do you want to proceed?";

/** Sayso, a paired phone and an attached Claude Code. `launch()` starts the terminal UI. */
export async function setStage(sandbox) {
  const [desktop, model, mcp] = await Promise.all([
    startDesktop(sandbox),
    startModel(sandbox),
    startMcpServer(sandbox),
  ]);
  const [phone] = await Promise.all([pairPhone(desktop), attachUnchecked(sandbox)]);
  const read = (name) =>
    existsSync(join(sandbox.project, name)) ? readFileSync(join(sandbox.project, name), "utf8") : "";
  const newest = () => until(async () => (await desktop.client.call("status", {})).runs[0], "a run");
  /** Waits until the newest run is in this state, as the phone sees it, and gives it. */
  async function runIs(wanted) {
    await expect.poll(newest).toMatchObject(wanted);
    // A phone that nobody is looking at is told of small changes only now and then.
    await phone.caughtUp();
    await expect.poll(() => phone.link.runs[0]).toMatchObject(wanted);
    return phone.link.runs[0];
  }
  return {
    sandbox,
    desktop,
    model,
    mcp,
    phone,
    read,
    launch: ({ words = [], ...options } = {}) =>
      startClaude(sandbox, model, { ...options, words: [...withServer(mcp), ...words] }),
    bash: (command, rest) => model.call("Bash", { command, ...rest }),
    write: (name, text) => {
      writeFileSync(join(sandbox.project, name), text);
      return join(sandbox.project, name);
    },
    /** Waits for an open card of this kind. */
    card: (kind, fits = () => true) => phone.card((card) => card.body.kind === kind && fits(card)),
    runIs,
    setRules: (rules) => writeFileSync(desktop.home.config, JSON.stringify({ rules })),
    git: (...words) =>
      execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...words], {
        env: sandbox.env,
        cwd: sandbox.project,
      }),
    /** Waits until Sayso has stopped the turn. */
    stopped: () => runIs({ state: "stopped", detail: "Stopped from a device." }),
    /** Waits until a turn has ended with these words. */
    finished: (words) => runIs({ state: "finished", detail: words }),
    /** Gives the newest run an order from the desk, and resolves to how it ended. */
    order: async (order) => desktop.client.call("order/give", { run: (await newest()).id, order }),
    /** The newest run's steps since the prompt that holds this text. */
    steps: async (prompt = "") => {
      const { steps } = await desktop.client.call("run/steps", { run: (await newest()).id, limit: 200 });
      const first = steps.findLastIndex(({ kind, text }) => kind === "prompt" && text.includes(prompt));
      return first < 0 ? [] : steps.slice(first);
    },
  };
}

/** Defines a test only in the modes or set-ups where it applies. */
export const testIf = (applies) => (applies ? test : () => {});

/**
 * One stage for all the tests of a suite. It is filled in before the first. With `options`, or a function of the stage
 * that gives them, it has a running Claude Code.
 */
export function sharedStage(options) {
  const stage = {};
  let sandbox: Sandbox;
  beforeAll(async () => {
    sandbox = new Sandbox();
    Object.assign(stage, await setStage(sandbox));
    if (options) stage.claude = await stage.launch(typeof options === "function" ? await options(stage) : options);
  });
  afterAll(() => sandbox.close());
  return stage;
}

export const resumed = (action) => ({ action, by: "device", progress: "resumed" });

export const question = (text, labels, multiSelect = false) => ({
  question: text,
  header: "Choice",
  options: labels.map((label) => ({ label, description: "An option" })),
  multiSelect,
});
