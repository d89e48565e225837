export type { FieldValue } from "../../shared/form.ts";
export type { Mode } from "../../shared/mode.ts";
export type { Reply } from "../../shared/question.ts";
export type { Change, Decision, Request } from "../../shared/request.ts";
export { NoDaemonError, SaysoError } from "../client/error.ts";
export type { Asker, ChildOptions, Denial, GateCall, PlanResult, QuestionInput, Verdict, Wait } from "./asker.ts";
export { openRun, type Run, type RunOptions } from "./run.ts";
