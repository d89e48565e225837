import type { Card, Choice } from "../../../shared/card.ts";
import { MAX_CONTENT_BYTES } from "../../../shared/link/frame.ts";
import type { Mode } from "../../../shared/mode.ts";
import type { Request } from "../../../shared/request.ts";
import type { GrantOffer, Rule } from "../../gate/index.ts";
import { isLargerThan } from "./size.ts";

/** The space that a frame reserves for the longest list of open cards. */
const SYNC_STATE_BYTES = 32 * 1024;
const MAX_CARD_BYTES = MAX_CONTENT_BYTES - SYNC_STATE_BYTES;

export const TOO_LARGE = "This request is over the limit of 1 MiB for a card. It can be allowed only at the desk.";

/** A choice, with what the desktop does when it is picked. Devices are sent the choice alone. */
export interface DesktopChoice extends Choice {
  deskOnly?: boolean;
  grant?: GrantOffer;
  rules?: Rule[];
}

/** What a card was made from. An answer counts only while this is unchanged. */
export interface Snapshot {
  /** The contents and real paths of the files that the card shows. */
  files: string;
  /** The names of the files that a delete would hit. */
  deletes: string;
  deleteCount?: number;
  /** What the card said that a command would do: the files and commits that it named, and those with their contents. */
  consequences?: { names: string; contents: string };
  /** For a call: its flags, and whether only the desk may allow it. For a plan: the mode that it leads to. */
  terms: string;
}

/** The part of a card that follows from its request. */
export interface Draft extends Pick<Card, "line" | "body" | "flags" | "consequences" | "hint" | "leavesSandbox"> {
  choices: DesktopChoice[];
  /** For a plan: the mode that Approve leads to. */
  mode?: Mode;
  snapshot: Snapshot;
}

/** A card as the desktop keeps it. */
export interface StoredCard extends Pick<Draft, "choices" | "mode" | "snapshot"> {
  content: Omit<Card, "choices">;
  /** The feed's change number when it was raised. */
  version: number;
  /** Why it replaces an earlier card, as a code. */
  renewal?: string;
}

export type StaleCode = "fileChanged" | "planChanged" | "risksChanged" | "deletesChanged" | "consequencesChanged";

export const choice = (kind: Choice["kind"]): DesktopChoice => ({ id: kind, kind });

/** The Deny on a card that is too large to show. It refuses a request of any kind. */
export const REFUSE: DesktopChoice = { id: "refuse", kind: "deny" };

/** Says why a card is out of date, if it is. */
export function staleness(
  request: Request,
  { snapshot, renewal }: Pick<StoredCard, "snapshot" | "renewal">,
  now: Snapshot,
): StaleCode | undefined {
  if (snapshot.files !== now.files) return request.kind === "plan" ? "planChanged" : "fileChanged";
  if (snapshot.terms !== now.terms) return "risksChanged";
  // A file that is being written to keeps changing, so changed contents renew a card only once.
  const compared = renewal === "consequencesChanged" ? "names" : "contents";
  if ((snapshot.consequences?.[compared] ?? "") !== (now.consequences?.[compared] ?? "")) return "consequencesChanged";
  if (snapshot.deletes === now.deletes) return undefined;
  // A folder that is being written to keeps changing. So once a card has said that the files may go on changing,
  // only a loss that is more than a quarter larger, and by more than five files, replaces it.
  const [shownCount, count] = [snapshot.deleteCount ?? 0, now.deleteCount ?? 0];
  const isMuchLarger = count - shownCount > Math.max(5, shownCount / 4);
  return renewal !== "deletesChanged" || isMuchLarger ? "deletesChanged" : undefined;
}

const shown = ({ id, kind, scope, covers, alsoAllows }: DesktopChoice): Choice => ({
  id,
  kind,
  scope,
  covers,
  alsoAllows,
});

export function cardForDesk({ content, choices }: StoredCard): Card {
  return { ...content, choices: choices.map(shown) };
}

export function cardForDevices({ content, choices }: StoredCard): Card {
  const card = { ...content, choices: choices.filter(({ deskOnly }) => !deskOnly).map(shown) };
  if (!isLargerThan(card, MAX_CARD_BYTES) && Buffer.byteLength(JSON.stringify(card)) <= MAX_CARD_BYTES) return card;
  const { id, number, raisedAt, line, run } = content;
  const body = { kind: "notice", title: "Too large to show here", message: `${line}\n\n${TOO_LARGE}` } as const;
  return { id, number, raisedAt, line, run, body, flags: [], choices: [REFUSE] };
}
