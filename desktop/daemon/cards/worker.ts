import { parentPort } from "node:worker_threads";
import { messageOf } from "../../../shared/text.ts";
import { disk } from "../../workspace/index.ts";
import { type JobArguments, type JobName, runJob } from "./jobs.ts";

// The entry of a worker thread, built as dist/worker.js. It is given one job at a time.

export type WorkerReply = { result: unknown } | { error: string };

parentPort?.on("message", async ({ name, given }: { name: JobName; given: JobArguments<JobName> }) => {
  const reply: WorkerReply = await runJob(name, disk, given).then(
    (result) => ({ result }),
    (error) => ({ error: messageOf(error) }),
  );
  parentPort?.postMessage(reply);
});
