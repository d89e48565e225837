import type { Answer } from "../../../shared/answer.ts";
import type { Card } from "../../../shared/card.ts";
import { limits } from "../../../shared/limits.ts";
import type { Request } from "../../../shared/request.ts";
import type { Grant } from "../../gate/index.ts";
import { Budget, diskWithin, OverBudgetError } from "../../workspace/index.ts";
import type { StoredCard } from "./draft.ts";
import { type FileRead, type JobArguments, type JobName, type JobResult, runJob, type Situation } from "./jobs.ts";
import { isLargerThan } from "./size.ts";

// What the daemon calls to judge a request and make its card. A job starts on the daemon's own thread, where nearly
// all end within a millisecond. One that turns out to be more work is abandoned, and done again in a worker.

export type { FileRead, FinalVerdict, Situation } from "./jobs.ts";

/** A few milliseconds of work. */
const INLINE_STEPS = 2000;
const INLINE_REQUEST_BYTES = 128 * 1024;

async function run<Name extends JobName>(
  name: Name,
  subject: Request | Answer,
  ...given: JobArguments<Name>
): Promise<JobResult<Name>> {
  try {
    if (!isLargerThan(subject, INLINE_REQUEST_BYTES)) {
      return await runJob(name, diskWithin(new Budget(INLINE_STEPS)), given);
    }
  } catch (error) {
    if (!(error instanceof OverBudgetError)) throw error;
  }
  return (await import("./workers.ts")).runInWorker(name, given, isLargerThan(subject, limits.frameBytes));
}

// jobs.ts says what each of these does.

export function assess(situation: Situation, isRenewal: boolean): Promise<JobResult<"assess">> {
  return run("assess", situation.request, situation, isRenewal);
}

export function recheck(
  situation: Situation,
  { snapshot, renewal }: StoredCard,
  compare: { files: boolean },
): Promise<JobResult<"recheck">> {
  return run("recheck", situation.request, situation, { snapshot, renewal }, compare);
}

export function grantsThatAllow(situation: Situation, grants: Grant[]): Promise<string[]> {
  return run("grantsThatAllow", situation.request, situation, grants);
}

export function flagKinds(situation: Situation): Promise<JobResult<"flagKinds">> {
  return run("flagKinds", situation.request, situation);
}

export function pathsMade(situation: Situation): Promise<string[]> {
  return run("pathsMade", situation.request, situation);
}

export function readsAfter(situation: Pick<Situation, "request" | "place">): Promise<FileRead[]> {
  return run("readsAfter", situation.request, situation);
}

/** Says why a form's values do not fit its schema, if they do not. Call it once `answerProblem` has found nothing. */
export async function formProblem({ body }: Card, answer: Answer): Promise<string | undefined> {
  if (body.kind !== "form" || !answer.entries) return undefined;
  return run("formProblem", answer, body, answer.entries).catch(
    (error: Error) => `The values could not be checked against the form. ${error.message}`,
  );
}
