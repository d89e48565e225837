import { computed, type ReadonlySignal, signal } from "@preact/signals";
import type { Card } from "../../shared/card.ts";
import { answersByCard, type DeviceLink } from "../../shared/link/device/link.ts";
import { messageOf } from "../../shared/text.ts";
import { coalesced } from "../async.ts";
import { desktopName } from "../names.ts";
import { onChange } from "../store/database.ts";
import { readCards, readLinks } from "../store/links.ts";
import type { Value } from "../store/values.ts";

/** Which card, on which desktop. */
export interface CardRef {
  link: string;
  number: number;
}

/** An open card that this device has not answered, by itself or with a grant on another card. */
export interface WaitingCard extends CardRef {
  key: string;
  card: Card;
}

interface Desktop {
  link: DeviceLink;
  cards: Map<number, WaitingCard>;
}

const desktops = signal<Desktop[]>([]);

/** Why this device's storage last failed. */
export const storeProblem = signal<string>();

export const links = computed(() => desktops.value.map(({ link }) => link));
export const pairedLinks = computed(() => links.value.filter(({ status }) => status === "paired"));

/** A desktop that asked for a passkey does not count the device as paired until it has one. */
export const lacksPasskey = ({ desktop: { passkey } }: DeviceLink): boolean => Boolean(passkey && !passkey.credential);

/** Whether this device has since finished pairing with the same desktop again. */
export function isSuperseded({ id }: DeviceLink): boolean {
  return pairedLinks.value.some(
    (later) =>
      later.desktop.earlier.includes(id) && !lacksPasskey(later) && !later.notes.some(({ type }) => type === "paired"),
  );
}

/** Across all desktops, the oldest first. */
export const waiting = computed(() =>
  desktops.value
    .filter(({ link }) => !isSuperseded(link))
    .flatMap(({ link, cards }) => {
      const answered = answersByCard(link);
      return [...cards.values()].filter(({ number }) => !answered.has(number));
    })
    .sort((a, b) => a.card.raisedAt - b.card.raisedAt || a.number - b.number),
);

/** A desktop's cards that have no outcome yet, those with an answer on its way included. */
export function openCardsOf(id: string): Card[] {
  return [...(desktops.value.find(({ link }) => link.id === id)?.cards.values() ?? [])].map(({ card }) => card);
}

export const keyOf = ({ link, number }: CardRef): string => `${link}/${number}`;
export const linkOf = (id: string): DeviceLink | undefined => links.value.find((link) => link.id === id);

export function reportStoreProblem(error: unknown): void {
  storeProblem.value = messageOf(error);
}

function withCards(link: DeviceLink, held: Map<number, WaitingCard> | undefined, read: Card[]): Desktop {
  const fresh = new Map(read.map((card) => [card.number, card]));
  const cards = new Map<number, WaitingCard>();
  for (const number of link.cards) {
    const place = { link: link.id, number };
    const card = fresh.get(number);
    const entry = held?.get(number) ?? (card && { ...place, key: keyOf(place), card });
    if (entry) cards.set(number, entry);
  }
  return { link, cards };
}

/** Only the cards that are not in memory are read, and any that a push brought in part and that has now come whole. */
async function readDesktop(link: DeviceLink): Promise<Desktop> {
  const before = desktops.peek().find((desktop) => desktop.link.id === link.id);
  const isSame = (number: number): boolean => before?.link.versions.get(number) === link.versions.get(number);
  const held = new Map([...(before?.cards ?? [])].filter(([number]) => isSame(number)));
  const missing = link.cards.filter((number) => !held.has(number));
  const read = missing.length > 0 ? await readCards(link.id, Math.min(...missing), Math.max(...missing)) : [];
  return withCards(link, held, read);
}

/** Every screen then shows a name that tells its desktop from the others. */
async function readNamedLinks(): Promise<DeviceLink[]> {
  const all = await readLinks();
  return all.map((link) => ({ ...link, desktop: { ...link.desktop, name: desktopName(link, all) } }));
}

/** Reads the store again. A burst of calls shares one read. */
export const refresh = coalesced(async () => {
  desktops.value = await Promise.all((await readNamedLinks()).map(readDesktop));
}, reportStoreProblem);

/** Resolves once there is enough to draw. The card that a notification opened does not wait for the others. */
export async function loadDesktops(opened?: CardRef): Promise<void> {
  onChange((change) => "link" in change && refresh());
  if (opened) {
    const [all, cards] = await Promise.all([readNamedLinks(), readCards(opened.link, opened.number, opened.number)]);
    desktops.value = all.map((link) => withCards(link, undefined, link.id === opened.link ? cards : []));
    if (cards.length > 0) return;
  }
  await refresh();
}

/** A stored value as a signal. It is `undefined` until it has been read. */
export function storedSignal<T>(value: Value<T>): ReadonlySignal<T | undefined> {
  const current = signal<T>();
  const read = (): Promise<unknown> => value.read().then((found) => (current.value = found), reportStoreProblem);
  onChange((change) => "value" in change && change.value === value.key && read());
  read();
  return current;
}
