import type { Flag } from "../../../shared/card.ts";
import type { FormEntry } from "../../../shared/form.ts";
import type { Form } from "../../../shared/form-check.ts";
import { type Keyring, seal as sealWith } from "../../../shared/link/keyring.ts";
import type { Mode } from "../../../shared/mode.ts";
import { pathsOf } from "../../../shared/place.ts";
import { type Call, isCall, type Request } from "../../../shared/request.ts";
import { type Context, type Grant, type JudgedCall, judge, type Verdict } from "../../gate/index.ts";
import { countDeletes, fingerprintsAfter, type WorkspaceDisk, withoutBlockingOnGit } from "../../workspace/index.ts";
import { callSnapshot, callTerms, draftCall, folderOf } from "./call.ts";
import { type Consequences, consequencesOf, isCommit } from "./consequences/index.ts";
import { type Draft, type StaleCode, type StoredCard, staleness } from "./draft.ts";
import { draftPrompt, promptSnapshot, promptTerms } from "./prompt.ts";
import { isLargerThan } from "./size.ts";

// The work of judging a request and making its card. A job takes and gives plain data and changes nothing, so it can be
// abandoned at any point and run again on another thread.

/** How many characters of a worst-case command the gate parses in one step of a budget. */
const COMMAND_CHARACTERS_PER_STEP = 4;
/** The library's own patterns for formats are slow only on long texts. */
const QUICK_FORM_BYTES = 2000;

/** What a gated run knows of one file: its fingerprint when last seen, and the one that the run's own write gives it. */
export interface FileRead {
  path: string;
  seen?: string;
  written?: string;
}

/** A request with all that bears on it besides the disk, as plain data. */
export interface Situation extends Omit<Context, "disk" | "reads"> {
  request: Request;
  /** In a gated run: what it knows of the files that this request edits. */
  reads?: FileRead[];
  /** A gated run's mode before plan mode. */
  modeBeforePlan?: Mode;
  /** The run's mode before a device switched it to plan mode, if one did. */
  modeBeforePlanOrder?: Mode;
  /** The run's last plan, if that was rejected or replaced. */
  earlierPlan?: string;
  /** Whether the run ends after this request, so that a session grant would be useless. */
  single?: boolean;
}

/** A verdict that needs no person. */
export type FinalVerdict = Pick<Verdict, "by" | "reason" | "grants"> & { verdict: "allow" | "deny" };

function judgeCall(disk: WorkspaceDisk, { reads, ...context }: Situation, call: Call): Promise<JudgedCall> {
  if (call.kind === "command") disk.budget.spend(call.command.length / COMMAND_CHARACTERS_PER_STEP);
  // An allowed write may or may not have happened, so the run knows the file in either state.
  const known = (path: string): string | undefined => {
    const read = reads?.find((other) => other.path === path);
    return read?.written && read.written === disk.fingerprint(path) ? read.written : read?.seen;
  };
  return withoutBlockingOnGit(disk, context.place.workspace, (diskWithGit) =>
    judge(call, { ...context, disk: diskWithGit, reads: context.gated ? known : undefined }),
  );
}

function consequencesFor(disk: WorkspaceDisk, situation: Situation, { commands }: Verdict): Promise<Consequences> {
  return consequencesOf(disk, commands, situation.place, async (command, cwd) => {
    const script = await judgeCall(disk, { ...situation, grants: [] }, { kind: "command", tool: "Bash", command, cwd });
    return script.flags;
  });
}

/** A grant covers no red call, and only git can tell that a commit would take credentials. */
async function judgeWithCommits(disk: WorkspaceDisk, situation: Situation, call: Call): Promise<JudgedCall> {
  const verdict = await judgeCall(disk, situation, call);
  if (verdict.grants.length === 0 || !verdict.commands.some(isCommit)) return verdict;
  const { flags } = await consequencesFor(disk, situation, verdict);
  return flags.length > 0 ? judgeCall(disk, { ...situation, grants: [] }, call) : verdict;
}

function finalVerdictOf({ verdict, by, reason, grants }: Verdict): FinalVerdict | undefined {
  return verdict === "ask" ? undefined : { verdict, by, reason, grants };
}

function promptVerdict({ gated, mode, request }: Situation): FinalVerdict | undefined {
  if (!gated || mode !== "dontAsk" || request.kind === "notice") return undefined;
  return {
    verdict: "deny",
    by: "mode",
    reason: "The run is in dontAsk mode, which denies whatever would need approval.",
    grants: [],
  };
}

/** Judges a request, and drafts its card if it needs one. `isRenewal` is for a card that replaces another. */
async function assess(
  disk: WorkspaceDisk,
  situation: Situation,
  isRenewal: boolean,
): Promise<{ final: FinalVerdict } | { draft: Draft }> {
  const { request } = situation;
  if (!isCall(request)) {
    const final = promptVerdict(situation);
    return final ? { final } : { draft: draftPrompt(disk, request, situation, isRenewal) };
  }
  const verdict = await judgeWithCommits(disk, situation, request);
  const final = finalVerdictOf(verdict);
  return final
    ? { final }
    : { draft: await draftCall(disk, request, situation, verdict, await consequencesFor(disk, situation, verdict)) };
}

/** Judges a request again, and says whether its card is out of date. With `files` off, the files are not compared. */
async function recheck(
  disk: WorkspaceDisk,
  situation: Situation,
  card: Pick<StoredCard, "snapshot" | "renewal">,
  { files }: { files: boolean },
): Promise<{ final?: FinalVerdict; stale?: StaleCode }> {
  const { request, place } = situation;
  if (!isCall(request)) {
    const now = files
      ? promptSnapshot(disk, request, situation)
      : { ...card.snapshot, terms: promptTerms(request, situation) };
    return { final: promptVerdict(situation), stale: staleness(request, card, now) };
  }
  const verdict = await judgeWithCommits(disk, situation, request);
  let now = { ...card.snapshot, terms: callTerms(verdict) };
  if (files) {
    const deletes = countDeletes(verdict.flags, disk.budget);
    now = callSnapshot(disk, request, place, verdict, deletes, await consequencesFor(disk, situation, verdict));
  }
  return { final: finalVerdictOf(verdict), stale: staleness(request, card, now) };
}

/** The ids of those grants that would each, by itself, allow the call. */
async function grantsThatAllow(disk: WorkspaceDisk, situation: Situation, grants: Grant[]): Promise<string[]> {
  const { request } = situation;
  if (!isCall(request) || grants.length === 0) return [];
  const allows = async (some: Grant[]): Promise<boolean> =>
    (await judgeCall(disk, { ...situation, grants: some }, request)).verdict === "allow";
  const ids: string[] = [];
  for (const grant of (await allows(grants)) ? grants : []) if (await allows([grant])) ids.push(grant.id);
  return ids;
}

/** The kinds of flag that a call has. */
async function flagKinds(disk: WorkspaceDisk, situation: Situation): Promise<Flag["kind"][]> {
  const { request } = situation;
  return isCall(request) ? (await judgeCall(disk, situation, request)).flags.map(({ kind }) => kind) : [];
}

/** The temporary paths that a call would create. */
async function newTemporaryPaths(disk: WorkspaceDisk, situation: Situation): Promise<string[]> {
  const { request } = situation;
  return isCall(request) ? (await judgeCall(disk, situation, request)).newTemporaryPaths : [];
}

/** The real paths of the files that a request edits. */
async function editedPaths(
  disk: WorkspaceDisk,
  { request, place }: Pick<Situation, "request" | "place">,
): Promise<string[]> {
  if (request.kind !== "edit") return [];
  const { realPath } = disk.snapshot();
  const folder = folderOf(request, place);
  return request.changes.flatMap(pathsOf).map((path) => realPath(path, folder));
}

/** What a gated run will know of files once this call has been allowed. */
async function readsAfter(
  disk: WorkspaceDisk,
  { request, place }: Pick<Situation, "request" | "place">,
): Promise<FileRead[]> {
  if (request.kind !== "read" && request.kind !== "edit") return [];
  const folder = folderOf(request, place);
  const written =
    request.kind === "edit"
      ? fingerprintsAfter(request.changes, folder, disk)
      : new Map(request.paths.map((path) => [disk.realPath(path, folder), undefined]));
  return [...written].map(([path, after]) => ({ path, seen: disk.fingerprint(path), written: after }));
}

async function formProblem({ budget }: WorkspaceDisk, form: Form, entries: FormEntry[]): Promise<string | undefined> {
  // A server's own pattern or reference can take any time, whatever the values.
  const mayBeSlow = /"(pattern\w*|\$\w*ref|url)"/i.test(JSON.stringify(form.schema ?? {}));
  if (mayBeSlow || isLargerThan(entries, QUICK_FORM_BYTES)) budget.spendAll();
  const { formProblems } = await import("../../../shared/form-check.ts");
  const values = new Map(entries.map(({ name, value }) => [name, value]));
  const readings = form.fields.map(({ name }) => ({ value: values.get(name) }));
  return formProblems(form, readings)[0]?.text;
}

/** Seals a card for a device. A card of 1 MiB takes about 30 ms. */
async function seal(_disk: WorkspaceDisk, keyring: Keyring, content: Uint8Array): Promise<Uint8Array> {
  return sealWith(keyring, "toDevice", content);
}

const jobs = {
  assess,
  recheck,
  grantsThatAllow,
  flagKinds,
  newTemporaryPaths,
  editedPaths,
  readsAfter,
  formProblem,
  seal,
};

export type JobName = keyof typeof jobs;
export type JobArguments<Name extends JobName> =
  Parameters<(typeof jobs)[Name]> extends [WorkspaceDisk, ...infer Rest] ? Rest : never;
export type JobResult<Name extends JobName> = Awaited<ReturnType<(typeof jobs)[Name]>>;

export function runJob<Name extends JobName>(
  name: Name,
  disk: WorkspaceDisk,
  given: JobArguments<Name>,
): Promise<JobResult<Name>> {
  const job = jobs[name] as (disk: WorkspaceDisk, ...given: unknown[]) => Promise<JobResult<Name>>;
  return job(disk, ...given);
}
