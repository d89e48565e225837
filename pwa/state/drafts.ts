import { effect, signal } from "@preact/signals";
import { useLayoutEffect, useState } from "preact/hooks";
import { storedValue } from "../store/values.ts";
import { type CardRef, keyOf, linkOf, links, reportStoreProblem, waiting } from "./desktops.ts";

/** What a person has written for one card so far, by part. Secrets are never stored here. */
interface Draft extends Record<string, unknown> {
  /** A card that replaces this one has the same run and `raisedAt`. */
  origin?: CardRef & { run: string; raisedAt: number };
}

/** By the card's key. */
type Drafts = Record<string, Draft>;

const stored = storedValue<Drafts>("drafts", {});
const drafts = signal<Drafts>({});

function change(edit: (before: Drafts) => Drafts): void {
  drafts.value = edit(drafts.peek());
  stored.update(edit).catch(reportStoreProblem);
}

function originOf(key: string): Draft["origin"] {
  const entry = waiting.peek().find((other) => other.key === key);
  return entry && { link: entry.link, number: entry.number, run: entry.card.run.id, raisedAt: entry.card.raisedAt };
}

/** Gives a closed card's draft to the card that replaced it, keeps it while one may still come, or else deletes it. */
function moveOrDelete(key: string, draft: Draft): void {
  const { link = "", number = 0, run, raisedAt } = draft.origin ?? {};
  const replacement = waiting.value.find(
    (entry) =>
      entry.link === link && entry.card.renewed && entry.card.run.id === run && entry.card.raisedAt === raisedAt,
  );
  const isOver =
    linkOf(link)?.status !== "paired" ||
    linkOf(link)?.history.some((later) => later.run === run && later.number >= number && later.action !== "replaced");
  if (!replacement && !isOver) return;
  const moved = replacement && { [replacement.key]: { ...draft, origin: originOf(replacement.key) } };
  change(({ [key]: _closed, ...others }) => ({ ...moved, ...others }));
}

/** A draft lasts until its card closes, so a refused answer need not be retyped. */
export async function loadDrafts(linksLoaded: Promise<void>): Promise<void> {
  [drafts.value] = await Promise.all([stored.read(), linksLoaded]);
  effect(() => {
    const open = new Set(links.value.flatMap(({ id, cards }) => cards.map((number) => keyOf({ link: id, number }))));
    for (const [key, draft] of Object.entries(drafts.peek())) if (!open.has(key)) moveOrDelete(key, draft);
  });
}

export function hasDraft(card: string): boolean {
  return card in drafts.value;
}

/** Like `useState`, but the value is there again after the app is closed, and on a card that replaces this one. */
export function useDraft<T>(card: string, part: string, initial: T): [T, (value: T) => void] {
  const [value, setValue] = useState((drafts.peek()[card]?.[part] as T | undefined) ?? initial);
  const write = (next: T): void => {
    const origin = originOf(card);
    setValue(next);
    change((before) => ({ ...before, [card]: { origin, ...before[card], [part]: next } }));
  };
  return [value, write];
}

/** How many things on the screen a reload would lose. */
export const unsavedCount = signal(0);

/** While `active`, no update reloads the page. */
export function useUnsaved(active = true): void {
  useLayoutEffect(() => {
    if (!active) return;
    unsavedCount.value++;
    return () => {
      unsavedCount.value--;
    };
  }, [active]);
}
