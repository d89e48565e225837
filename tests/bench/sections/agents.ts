import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { shell, startGemini } from "../../agents/acp/gemini.ts";
import { installCodex } from "../../agents/codex/launch.ts";
import { escalate } from "../../agents/codex/model.ts";
import { startTap } from "../../agents/codex/tap.ts";
import { bash, configFolder, startOpencode } from "../../agents/opencode/launch.ts";
import { startSayso } from "../../agents/sayso.ts";
import { testBin, until } from "../../support/sandbox.ts";
import { goals } from "../report.ts";
import { median } from "../samples.ts";
import { inSandbox } from "../sandboxes.ts";
import { allowAll } from "../sayso.ts";

const WARM_UP = 3;
const taps = join(import.meta.dirname, "..", "taps");
const logOf = (sandbox) => join(sandbox.home, "tap.log");
const readLog = (sandbox) =>
  readFileSync(logOf(sandbox), { encoding: "utf8", flag: "a+" }).split("\n").slice(0, -1).map(Number);

/**
 * Each has the real agent ask about these commands in one turn. It gives a function that reads the times so far, from
 * the agent's request going out to its answer coming in. Claude Code's is in claude.ts, beside its floor.
 */
const agents = {
  async Codex(sandbox, commands, sayso) {
    const desk = await (await installCodex(sandbox)).open();
    const tap = await startTap(sandbox);
    await sandbox.sayso(["attach", "codex"], { env: { CODEX_HOME: tap.home } });
    await desk.begin("Ready.");
    await sayso.run(({ detail }) => detail === "Ready.");
    await desk.finished();
    const times = [];
    let askedAt;
    tap.alter = (message) => {
      if (message.method?.endsWith("Approval")) askedAt = performance.now();
      return message;
    };
    tap.sent = { push: ({ result }) => result && times.push(performance.now() - askedAt) };
    await desk.begin(...commands.map((command) => escalate(command)));
    return () => times;
  },

  async opencode(sandbox, commands) {
    cpSync(join(taps, "opencode.js"), join(configFolder(sandbox), "plugins", "a-tap.js"));
    const { begin } = await startOpencode(sandbox);
    await begin(...commands.map((command) => bash(command)));
    return () => readLog(sandbox);
  },

  async "Gemini CLI, through `sayso acp`"(sandbox, commands) {
    const words = [join(taps, "acp.js"), logOf(sandbox), join(testBin, "gemini")].map((word) => `"${word}"`);
    writeFileSync(join(sandbox.bin, "gemini"), `#!/bin/sh\nexec node ${words.join(" ")} "$@"\n`, { mode: 0o755 });
    const { turn } = await startGemini(sandbox);
    await turn(...commands.map((command) => shell(command)));
    return () => readLog(sandbox);
  },
};

export async function measure(report, { quick }) {
  const commands = Array.from({ length: WARM_UP + (quick ? 5 : 20) }, (_, index) => `touch made-${index}`);
  for (const [name, start] of Object.entries(agents)) {
    await inSandbox(async (sandbox) => {
      const sayso = await startSayso(sandbox);
      allowAll(sandbox, sayso.phone);
      const times = await start(sandbox, commands, sayso);
      await until(
        () => times().length === commands.length,
        () => `${name}'s approvals, after ${times()}`,
        90_000,
      );
      report.alone(`Added to an approval: ${name}`, "ms", { sayso: median(times().slice(WARM_UP)) }, goals.under(20));
    });
  }
}
