import type { Mode } from "../../../shared/mode.ts";
import { type Call, isCall, type Request } from "../../../shared/request.ts";
import { type Context, type Grant, type JudgedCall, judge, type Verdict } from "../../gate/index.ts";
import { disk, fingerprintsAfter } from "../../workspace/index.ts";
import { callSnapshot, callTerms, draftCall, folderOf } from "./call.ts";
import { type Draft, type StaleCode, type StoredCard, staleness } from "./draft.ts";
import { draftPrompt, promptSnapshot, promptTerms } from "./prompt.ts";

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
  /** The run's last plan, if that was rejected or replaced. */
  earlierPlan?: string;
  /** Whether the run ends after this request, so that a session grant would be useless. */
  single?: boolean;
}

/** A verdict that needs no person. */
export type FinalVerdict = Pick<Verdict, "by" | "reason" | "grants"> & { verdict: "allow" | "deny" };

function judgeCall({ reads, ...context }: Situation, call: Call): JudgedCall {
  // An allowed write may or may not have happened, so the run knows the file in either state.
  const known = (path: string): string | undefined => {
    const read = reads?.find((other) => other.path === path);
    return read?.written && read.written === disk.fingerprint(path) ? read.written : read?.seen;
  };
  return judge(call, { ...context, disk, reads: context.gated ? known : undefined });
}

function finalOf({ verdict, by, reason, grants }: Verdict): FinalVerdict | undefined {
  return verdict === "ask" ? undefined : { verdict, by, reason, grants };
}

function promptVerdict({ gated, mode, request }: Situation): FinalVerdict | undefined {
  if (!gated || mode !== "dontAsk" || request.kind === "turn" || request.kind === "notice") return undefined;
  return { verdict: "deny", by: "mode", reason: "The run is in dontAsk mode, which never waits.", grants: [] };
}

/** Judges a request, and drafts its card if it needs one. `isRenewal` is for a card that replaces another. */
export async function assess(
  situation: Situation,
  isRenewal: boolean,
): Promise<{ final: FinalVerdict } | { draft: Draft }> {
  const { request, place, single } = situation;
  if (!isCall(request)) {
    const final = promptVerdict(situation);
    return final ? { final } : { draft: draftPrompt(request, situation, isRenewal) };
  }
  const verdict = judgeCall(situation, request);
  const final = finalOf(verdict);
  return final ? { final } : { draft: await draftCall(request, place, verdict, single) };
}

/** Judges a request again, and says whether its card is out of date. With `files` off, the files are not compared. */
export async function recheck(
  situation: Situation,
  card: StoredCard,
  { files }: { files: boolean },
): Promise<{ final?: FinalVerdict; stale?: StaleCode }> {
  const { request, place } = situation;
  if (!isCall(request)) {
    const now = files
      ? promptSnapshot(request, situation)
      : { ...card.snapshot, terms: promptTerms(request, situation) };
    return { final: promptVerdict(situation), stale: staleness(card, now) };
  }
  const verdict = judgeCall(situation, request);
  const now = files ? callSnapshot(request, place, verdict) : { ...card.snapshot, terms: callTerms(verdict) };
  return { final: finalOf(verdict), stale: staleness(card, now) };
}

/** The ids of those grants that would each, by itself, allow the call. */
export async function grantsThatAllow(situation: Situation, grants: Grant[]): Promise<string[]> {
  const { request } = situation;
  if (!isCall(request) || grants.length === 0) return [];
  const allows = (some: Grant[]): boolean => judgeCall({ ...situation, grants: some }, request).verdict === "allow";
  return allows(grants) ? grants.filter((grant) => allows([grant])).map(({ id }) => id) : [];
}

/** What a gated run will know of files once this call has been allowed. */
export async function readsAfter({ request, place }: Pick<Situation, "request" | "place">): Promise<FileRead[]> {
  if (request.kind !== "read" && request.kind !== "edit") return [];
  const folder = folderOf(request, place);
  const written =
    request.kind === "edit"
      ? fingerprintsAfter(request.changes, folder)
      : new Map(request.paths.map((path) => [disk.realPath(path, folder), undefined]));
  return [...written].map(([path, after]) => ({ path, seen: disk.fingerprint(path), written: after }));
}
