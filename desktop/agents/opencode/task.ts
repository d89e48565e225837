import type { ChildProcess } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdir, mkdtemp, open, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import spawn from "cross-spawn";
import { isLooser } from "../../../shared/mode.ts";
import type { NewTask, StartedTask } from "../../../shared/order.ts";
import type { Home } from "../../../shared/socket.ts";
import { messageOf, quoteWords } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { isAlive } from "../agent.ts";
import { modeOf } from "./permissions.ts";
import { Server, type Transport } from "./plugin/server.ts";
import { TASK_VARIABLE } from "./task-mode.ts";

const START_MS = 90_000;
const POLL_MS = 100;

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

/** A private folder for one server's password, process id and log. Those of servers that have ended are deleted. */
async function newTaskFolder(home: Home): Promise<string> {
  const tasks = join(home.folder, "opencode-tasks");
  await mkdir(tasks, { recursive: true, mode: 0o700 });
  for (const name of await readdir(tasks)) {
    const pid = Number(await readFile(join(tasks, name, "pid"), "utf8").catch(() => ""));
    if (pid > 0 && !isAlive(pid)) await rm(join(tasks, name), { recursive: true, force: true });
  }
  return mkdtemp(join(tasks, "task-"));
}

/** It has its own process group and writes to a file, so it outlives Sayso. */
async function startServer(
  { cwd, mode }: NewTask,
  folder: string,
  port: number,
  password: string,
): Promise<ChildProcess> {
  const log = await open(join(folder, "log"), "w", 0o600);
  const env = {
    ...process.env,
    PWD: cwd,
    [TASK_VARIABLE]: mode,
    OPENCODE_SERVER_PASSWORD: password,
    OPENCODE_SERVER_USERNAME: undefined,
    // It would leave the plugin out.
    OPENCODE_PURE: undefined,
    // Without this, the plan agent cannot ask for its plan to be approved.
    OPENCODE_EXPERIMENTAL_PLAN_MODE: "1",
  };
  try {
    const args = ["serve", "--hostname", "127.0.0.1", "--port", `${port}`];
    const child = spawn("opencode", args, {
      cwd,
      env,
      detached: true,
      windowsHide: true,
      stdio: ["ignore", log.fd, log.fd],
    });
    await once(child, "spawn");
    child.on("error", () => {}).unref();
    return child;
  } catch (error) {
    const cause = (error as NodeJS.ErrnoException).code === "ENOENT" ? "it is not on Sayso's PATH" : messageOf(error);
    throw new SaysoError(`Could not start opencode: ${cause}. Restart Sayso from a terminal in which opencode runs.`);
  } finally {
    await log.close();
  }
}

function httpTransport(origin: string, password: string, signal: AbortSignal): Transport {
  const authorization = `Basic ${btoa(`opencode:${password}`)}`;
  return {
    async request({ method, url, body, headers }) {
      const init = { method, signal, headers: { ...headers, authorization }, body: body && JSON.stringify(body) };
      const response = await fetch(origin + url, init);
      return { response, data: await response.json().catch(() => undefined) };
    },
  };
}

async function beginSession(server: Server, task: NewTask): Promise<string> {
  if (!(await server.hasModel()))
    throw new SaysoError("opencode is not signed in. At the desk, run: opencode auth login");
  const agent = task.mode === "plan" ? "plan" : "build";
  const rules = await server.rules(agent);
  if (!rules || isLooser(modeOf(agent, rules).mode, task.mode)) {
    throw new SaysoError(`opencode's ${agent} agent cannot run in ${task.mode} mode. At the desk, run: sayso doctor`);
  }
  const { id } = await server.createSession({ title: task.title, agent });
  await server.sendMessage(
    { sessionID: id, agent },
    { text: task.text, photos: task.photos, sayso: { order: task.order } },
  );
  return id;
}

/** Starts `opencode serve` for this one task. It listens on loopback, behind a password that only the user can read. */
export async function startTask(task: NewTask, home: Home): Promise<StartedTask> {
  const [folder, port] = await Promise.all([newTaskFolder(home), freePort()]);
  const origin = `http://127.0.0.1:${port}`;
  const password = randomBytes(24).toString("base64url");
  const passwordFile = join(folder, "password");
  const deadline = AbortSignal.timeout(START_MS);
  let child: ChildProcess | undefined;
  const waitFor = async (isDone: () => Promise<unknown>): Promise<void> => {
    while (!(await isDone())) {
      if (child?.exitCode !== null || child.signalCode) throw new Error("it exited");
      await sleep(POLL_MS, undefined, { signal: deadline });
    }
  };
  try {
    await writeFile(passwordFile, password, { mode: 0o600 });
    child = await startServer(task, folder, port, password);
    await writeFile(join(folder, "pid"), `${child.pid}`);
    await waitFor(async () => (await readFile(join(folder, "log"), "utf8")).includes(origin));
    const server = new Server(httpTransport(origin, password, deadline));
    const id = await beginSession(server, task);
    await waitFor(() => server.lastUserMessage(id));
    // The full terminal UI does not show a prompt that was raised before it attached, and the minimal one does.
    const attach = quoteWords(["opencode", "attach", origin, "--mini", "--dir", task.cwd, "--session", id]);
    const reopen = quoteWords(["opencode", task.cwd, "--session", id]);
    const pickUp = `OPENCODE_SERVER_PASSWORD=$(cat ${quoteWords([passwordFile])}) ${attach} || ${reopen}`;
    return { session: `opencode:${id}`, pickUp };
  } catch (error) {
    child?.kill();
    await rm(folder, { recursive: true, force: true });
    if (error instanceof SaysoError) throw error;
    const cause = deadline.aborted ? "it took too long" : messageOf(error);
    throw new SaysoError(`opencode did not start the task: ${cause}. At the desk, see whether it runs in ${task.cwd}`);
  }
}
