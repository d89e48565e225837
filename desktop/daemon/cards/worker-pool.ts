import { once } from "node:events";
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { attempt } from "../../workspace/index.ts";
import type { JobArguments, JobName, JobResult } from "./jobs.ts";
import { yieldToOtherRuns } from "./size.ts";
import type { WorkerReply } from "./worker.ts";

/** With two, one slow job does not hold up every other that needs a worker. */
const MAX_WORKERS = 2;
/** A worker takes about 15 MiB, which an idle daemon should not keep. */
const IDLE_MS = 10_000;
const JOB_LIMIT_MS = 20_000;
/** Checking a form takes no time unless a server's `pattern` backtracks without end. */
const FORM_LIMIT_MS = 5000;
const resourceLimits = { maxOldGenerationSizeMb: 256, maxYoungGenerationSizeMb: 4 };

const idle = new Map<Worker, NodeJS.Timeout>();
const queued: (() => void)[] = [];
let busy = 0;

function takeWorker(): Worker {
  for (const [worker, timer] of idle) {
    clearTimeout(timer);
    idle.delete(worker);
    return worker;
  }
  // No worker can start once the folder that the daemon was started in has been deleted.
  if (!attempt(() => realpathSync.native("."))) process.chdir(import.meta.dirname);
  const worker = new Worker(join(import.meta.dirname, "worker.js"), { resourceLimits });
  // An error during a job reaches that job. One after it must not end the daemon.
  return worker.on("error", () => idle.delete(worker));
}

function keepForNextJob(worker: Worker): void {
  const end = (): void => {
    idle.delete(worker);
    void worker.terminate();
  };
  idle.set(worker, setTimeout(end, IDLE_MS).unref());
  worker.unref();
}

async function sendJob(name: JobName, given: unknown, isLarge: boolean): Promise<WorkerReply> {
  const worker = takeWorker();
  const signal = AbortSignal.timeout(name === "formProblem" ? FORM_LIMIT_MS : JOB_LIMIT_MS);
  try {
    await yieldToOtherRuns();
    worker.postMessage({ name, given });
    const [reply] = await once(worker, "message", { signal });
    // Ending the worker is the quickest way to give back its copies of a large request.
    if (isLarge) await worker.terminate();
    else keepForNextJob(worker);
    await yieldToOtherRuns();
    return reply;
  } catch (error) {
    void worker.terminate();
    throw signal.aborted ? new Error("Checking this request took too long, so Sayso stopped.") : error;
  }
}

/** Runs a job on another thread. A worker is started only when one is needed. */
export async function runInWorker<Name extends JobName>(
  name: Name,
  given: JobArguments<Name>,
  isLarge: boolean,
): Promise<JobResult<Name>> {
  if (busy < MAX_WORKERS) busy++;
  else await new Promise<void>((start) => queued.push(start));
  try {
    const reply = await sendJob(name, given, isLarge);
    if ("error" in reply) throw new Error(reply.error);
    return reply.result as JobResult<Name>;
  } finally {
    const next = queued.shift();
    if (next) next();
    else busy--;
  }
}
