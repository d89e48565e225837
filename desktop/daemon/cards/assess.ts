import type { Answer } from "../../../shared/answer.ts";
import type { Card } from "../../../shared/card.ts";
import { limits } from "../../../shared/limits.ts";
import { Budget, diskWithin, OverBudgetError } from "../../workspace/index.ts";
import { type JobArguments, type JobName, type JobResult, runJob, type Situation } from "./jobs.ts";
import { isLargerThan } from "./size.ts";
import { runInWorker } from "./worker-pool.ts";

// What the daemon calls to judge a request and make its card. A job starts on the daemon's own thread, where nearly
// all end within a millisecond. One that exceeds its budget is abandoned, and done again in a worker.

export type { FileRead, FinalVerdict, Situation } from "./jobs.ts";

/** A few milliseconds of work. */
const INLINE_STEPS = 2000;
const INLINE_REQUEST_BYTES = 128 * 1024;
/** One value of a request, such as an argument or a path, takes about as long to handle as this much text. */
const VALUE_WEIGHT_BYTES = 100;

/** `subjectOf` picks the argument that can be large. */
function job<Name extends JobName>(
  name: Name,
  subjectOf = (given: unknown[]): unknown => (given[0] as Situation).request,
): (...given: JobArguments<Name>) => Promise<JobResult<Name>> {
  return async (...given): Promise<JobResult<Name>> => {
    const subject = subjectOf(given);
    try {
      if (!isLargerThan(subject, INLINE_REQUEST_BYTES, VALUE_WEIGHT_BYTES)) {
        return await runJob(name, diskWithin(new Budget(INLINE_STEPS)), given);
      }
    } catch (error) {
      if (!(error instanceof OverBudgetError)) throw error;
    }
    return runInWorker(name, given, isLargerThan(subject, limits.frameBytes));
  };
}

// jobs.ts says what each of these does.
export const assess = job("assess");
export const recheck = job("recheck");
export const grantsThatAllow = job("grantsThatAllow");
export const flagKinds = job("flagKinds");
export const newTemporaryPaths = job("newTemporaryPaths");
export const editedPaths = job("editedPaths");
export const readsAfter = job("readsAfter");
const checkForm = job("formProblem", ([, entries]) => entries);

/** Says why a form's values do not fit its schema, if they do not. Call it once `answerProblem` has found nothing. */
export async function formProblem({ body }: Card, answer: Answer): Promise<string | undefined> {
  if (body.kind !== "form" || !answer.entries) return undefined;
  return checkForm(body, answer.entries).catch(
    (error: Error) => `The values could not be checked against the form. ${error.message}`,
  );
}
