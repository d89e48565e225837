import { once } from "node:events";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import spawn from "cross-spawn";
import { isLooser } from "../../../shared/mode.ts";
import type { NewTask, StartedTask } from "../../../shared/order.ts";
import type { RunView } from "../../../shared/run.ts";
import type { Home } from "../../../shared/socket.ts";
import { oneLine } from "../../../shared/text.ts";
import { Client } from "../../client/client.ts";
import { SaysoError } from "../../client/error.ts";
import { isAttached } from "./plugin.ts";

/** The longest wait for a `claude` command, for the new session's first report, and for it to take the message. */
const WAIT_MS = 30_000;
const POLL_MS = 50;
/** By default a background session makes a worktree, and is told to commit and push there. Here the person has chosen. */
const IN_PLACE = JSON.stringify({ worktree: { bgIsolation: "none" } });

/** Runs `claude`, and gives all that it prints. */
async function claude(args: string[], cwd: string): Promise<string> {
  const child = spawn("claude", args, { cwd, stdio: ["ignore", "pipe", "pipe"], timeout: WAIT_MS });
  const printing = [child.stdout, child.stderr].map((stream) => (stream ? text(stream) : ""));
  const [, ...printed] = await Promise.all([once(child, "close"), ...printing]).catch(() => {
    throw new SaysoError(
      "Claude Code is not on Sayso's PATH. At the desk, start Sayso again from a shell that has it.",
    );
  });
  return stripVTControlCharacters(printed.join("\n")).trim();
}

/** Starts a background session with no prompt, and gives its short id. Without a mode, it would start in auto mode. */
async function startSession({ cwd, offeredFolder, mode, title }: NewTask): Promise<string> {
  if (/"loggedIn":\s*false/.test(await claude(["auth", "status"], cwd))) {
    throw new SaysoError("Claude Code is not signed in. At the desk, run: claude auth login");
  }
  const printed = await claude(["--bg", "--permission-mode", mode, `--name=${title}`, "--settings", IN_PLACE], cwd);
  const id = /^\s*claude attach (\w+)/m.exec(printed)?.[1];
  if (id) return id;
  throw new SaysoError(
    printed.includes("not trusted")
      ? `Claude Code does not trust this folder yet. At the desk, run claude in ${offeredFolder} once, and accept its question.`
      : `Claude Code did not start: ${oneLine(printed, 300)}`,
  );
}

async function runOf(client: Client, id: string): Promise<RunView> {
  for (const deadline = Date.now() + WAIT_MS; Date.now() < deadline; await sleep(POLL_MS)) {
    const run = (await client.call("status", {})).runs.find(({ session }) => session.startsWith(`claude:${id}`));
    if (run) return run;
  }
  throw new SaysoError(
    "Claude Code started without Sayso's mod, so the task was not begun. At the desk, run: sayso doctor",
  );
}

/**
 * The message goes in through the mod, like any other. So it is never a word of a command line, where Claude Code would
 * act on a leading `/` or an `@path`, and no task begins unless its prompts can reach the devices.
 */
export async function startTask(task: NewTask, home: Home): Promise<StartedTask> {
  if (!isAttached(home)) throw new SaysoError("Claude Code is not attached. At the desk, run: sayso attach claude");
  const client = new Client(home);
  const id = await startSession(task);
  const pickUp = `claude attach ${id}`;
  try {
    const run = await runOf(client, id);
    if (isLooser(run.nearestMode, task.mode)) {
      throw new SaysoError(`Claude Code started in ${run.mode} mode, not in ${task.mode}, so the task was not begun.`);
    }
    const photos = task.photos.map((path) => readFileSync(path, "base64url"));
    const order = { type: "message", text: task.text, photos } as const;
    const { state, reason } = await client
      .call("order/give", { run: run.id, order, task: task.order }, AbortSignal.timeout(WAIT_MS))
      .catch(() => {
        throw new SaysoError(
          `Claude Code did not take the message. At the desk, run claude in ${task.offeredFolder} to see what it waits for.`,
        );
      });
    if (state !== "delivered") throw new SaysoError(reason ?? "Claude Code did not take the message.");
    return { session: run.session, pickUp };
  } catch (error) {
    await claude(["stop", id], task.cwd);
    throw error;
  }
}
