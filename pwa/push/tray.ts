import type { DeviceLink } from "../../shared/link/device/link.ts";
import { inRanges, rangesSize } from "../../shared/link/ranges.ts";
import { readLinks } from "../store/links.ts";

/** A page can be frozen while it holds the tray, and a push must show all the same. */
const TURN_MS = 2000;

/** What a notification is about. It is kept in the notification's `data`. */
export type Subject =
  | { kind: "card"; link: string; number: number }
  /** All of a desktop's cards up to the one numbered `through`. */
  | { kind: "cards"; link: string; through: number }
  /** News that waits for nothing, such as a test. `number` is the card whose outcome it tells. */
  | { kind: "news"; link?: string; number?: number };

/** Chromium can lose a notification that is shown while the tray is being listed, so page and worker take turns. */
export async function inTurn<T>(work: () => Promise<T>): Promise<T> {
  const signal = AbortSignal.timeout(TURN_MS);
  let started: Promise<T> | undefined;
  await navigator.locks.request("tray", { signal }, () => (started = work())).catch(() => {});
  return started ?? work();
}

/** A card that the desktop has not yet spoken of counts as settled, so ask only once its push has been heard. */
export const isOpen = (link: DeviceLink, number: number): boolean => inRanges(link.syncState.open, number);

/** The open cards that this device has not answered. */
export function waitingCount(link: DeviceLink): number {
  return rangesSize(link.syncState.open) - link.outbox.filter(({ card }) => isOpen(link, card)).length;
}

function stillWaits(subject: Exclude<Subject, { kind: "news" }>, links: DeviceLink[]): boolean {
  const link = links.find(({ id }) => id === subject.link);
  if (!link) return false;
  if (subject.kind === "card") return isOpen(link, subject.number);
  return link.syncState.open.some(([first]) => first <= subject.through);
}

async function tidy(registration: ServiceWorkerRegistration, news: "close" | "keep"): Promise<void> {
  // In this order, the links are at least as new as every notification that is judged by them.
  const notifications = await registration.getNotifications();
  const links = await readLinks();
  // While Safari handles a declarative push, this promise never settles.
  navigator.setAppBadge?.(links.reduce((sum, link) => sum + waitingCount(link), 0)).catch(() => {});
  for (const notification of notifications) {
    // One that Safari showed by itself has no subject.
    const subject: Subject = notification.data?.kind ? notification.data : { kind: "news" };
    if (subject.kind === "news" ? news === "close" : !stillWaits(subject, links)) notification.close();
  }
}

/** Sets the badge, and closes the notifications of settled cards. `news` says whether those that wait for nothing go too. */
export function tidyTray(registration: ServiceWorkerRegistration, news: "close" | "keep"): Promise<void> {
  // All in one turn, or it could close a notification that has just taken an old one's tag.
  return inTurn(() => tidy(registration, news));
}

/** For a card answered in the app: until its outcome comes, its buttons would offer a second answer. */
export async function closeNotification(link: string, number: number): Promise<void> {
  const registration = await navigator.serviceWorker?.getRegistration();
  await inTurn(async () => {
    for (const notification of (await registration?.getNotifications?.()) ?? []) {
      if (notification.data?.link === link && notification.data.number === number) notification.close();
    }
  });
}
