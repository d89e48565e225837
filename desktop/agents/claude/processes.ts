import { existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "jsonc-parser";
import * as v from "valibot";
import type { Home } from "../../../shared/socket.ts";
import { Client } from "../../client/client.ts";
import { isAlive } from "../agent.ts";
import { read } from "../core/payload.ts";
import { AttachedRun } from "../core/run.ts";
import { readText } from "../file.ts";
import { configFolder, dataFolder, isAttached, pluginFolder } from "./plugin.ts";

const POLL_MS = 2000;

export const WHY_OFF =
  "Your organization or your settings may have turned hooks or mods off, or it was started with --bare or --safe-mode.";
const COVERAGE = `Sayso is off in this session: Claude Code did not load its mod, so no prompt reaches your devices and no rule applies. ${WHY_OFF}`;

/** What Claude Code records of each of its processes. `promptedAt` comes with the first prompt, long after mods load. */
const ProcessRecord = v.object({
  pid: v.number(),
  sessionId: v.string(),
  cwd: v.string(),
  startedAt: v.number(),
  promptedAt: v.number(),
  status: v.string(),
});
type ProcessRecord = v.InferOutput<typeof ProcessRecord>;

const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);

/** The Claude Code processes that started after the mod was installed, and have not loaded it. */
export function processesWithoutMod(home: Home): ProcessRecord[] {
  const installedAt = statSync(join(pluginFolder(), "hooks", "register.js"), { throwIfNoEntry: false })?.mtimeMs;
  const folder = join(configFolder(), "sessions");
  return namesIn(folder)
    .filter((name) => /^\d+\.json$/.test(name) && !existsSync(join(dataFolder(), name.split(".")[0] ?? "", "loaded")))
    .flatMap((name) => read(ProcessRecord, parse(readText(join(folder, name)) ?? "")) ?? [])
    .filter(({ pid, startedAt }) => startedAt > (installedAt ?? Infinity) && isAlive(pid) && isAttached(home));
}

/** A process that was killed leaves its folder behind. */
export function removeOldFolders(): void {
  for (const name of namesIn(dataFolder()).filter((name) => /^\d+$/.test(name) && !isAlive(Number(name)))) {
    rmSync(join(dataFolder(), name), { recursive: true, force: true });
  }
}

/** Nothing of Sayso's runs in a process without the mod, so the daemon lists it as a run that says why it is silent. */
export async function reportProcessesWithoutMod(home: Home, shutdown: AbortSignal): Promise<void> {
  const client = new Client(home);
  const runs = new Map<number, AttachedRun>();
  let seenBefore: number[] = [];
  while (await sleep(POLL_MS, true, { signal: shutdown, ref: false }).catch(() => false)) {
    const found = processesWithoutMod(home);
    // A mod that is being reloaded or is exiting is missing for a moment too.
    const seenTwice = found.filter(({ pid }) => seenBefore.includes(pid));
    seenBefore = found.map(({ pid }) => pid);
    for (const [pid, run] of runs) {
      if (!seenBefore.includes(pid) && runs.delete(pid)) void run.end("The session ended.");
    }
    for (const { pid, sessionId, cwd, status } of seenTwice) {
      const control = { type: "attached", mode: "default", label: "Sayso is off" } as const;
      const description = { id: `claude:${sessionId}:${pid}`, agent: "Claude Code", cwd, coverage: COVERAGE, control };
      const run = runs.get(pid) ?? new AttachedRun(client, description, { shutdown });
      runs.set(pid, run);
      if (status === "idle") run.turn.end();
      else run.turn.begin();
      if (status !== "waiting") run.clearNotice("waiting");
      else run.notice("waiting", { kind: "notice", title: "Claude Code is waiting at the desk", message: COVERAGE }, 0);
    }
  }
}
