import { answersByCard, type DeviceLink } from "../../shared/link/device/link.ts";
import type { Headline } from "../../shared/link/push.ts";
import { inRanges, rangesSize } from "../../shared/link/slots.ts";
import { readLinks } from "../store/links.ts";

export type EndedTurn = NonNullable<Headline["run"]>;

/** What a notification is about. It is kept in the notification's `data`. */
export type Subject =
  | { kind: "card"; link: string; number: number }
  /** All of a desktop's cards up to the one numbered `through`. */
  | { kind: "cards"; link: string; through: number }
  /** Something that needs no answer, such as a test. `number` is the card whose outcome it shows. */
  | { kind: "info"; link?: string; number?: number }
  /** A turn that has ended. `turn` is missing for several runs, and `order` is a typed reply that is on its way. */
  | { kind: "run"; link: string; turn?: EndedTurn; order?: string }
  /** An answer that was not applied. It stays until the app is opened. */
  | { kind: "late"; link: string; number: number };

/**
 * Chromium deletes its record of a notification that is being shown while the others are being listed, so the page and
 * the worker take turns. Returns nothing if the wait for the lock is aborted. Work that has begun is always awaited,
 * even if the lock is stolen from it.
 */
export async function withNotificationLock<T>(
  work: () => Promise<T>,
  options: LockOptions = {},
): Promise<T | undefined> {
  let started: Promise<T> | undefined;
  await navigator.locks.request("notifications", options, () => (started = work())).catch(() => {});
  return started;
}

/** A card that this device does not know yet counts as settled, so call this only after its push has been stored. */
export const isOpen = (link: DeviceLink, number: number): boolean => inRanges(link.syncState.open, number);

/** The open cards that this device has not answered. */
export function waitingCount(link: DeviceLink): number {
  return rangesSize(link.syncState.open) - [...answersByCard(link).keys()].filter((card) => isOpen(link, card)).length;
}

/** The kinds of notification that wait for no card, and so are closed only on request. */
type Closable = "info" | "late" | "run";

function isStale(subject: Subject, links: DeviceLink[], alsoClose: Closable[]): boolean {
  if (subject.kind === "info" || subject.kind === "late") return alsoClose.includes(subject.kind);
  const link = links.find(({ id }) => id === subject.link);
  if (!link) return true;
  if (subject.kind === "run") {
    const { turn: ended } = subject;
    const hasNewTurn = ended && link.runs.some(({ id, turn }) => id === ended.id && turn > ended.turn);
    // Every push must leave a notification showing, so an outdated one is closed only when the next push comes.
    return alsoClose.includes("run") || (alsoClose.includes("info") && Boolean(hasNewTurn));
  }
  if (subject.kind === "card") return !isOpen(link, subject.number);
  return link.syncState.open.every(([first]) => first > subject.through);
}

/** iOS ignores tags, and cannot close a notification for its first 30 s, so one may stay beside its replacement. */
function isReplaced(notification: Notification, oldestFirst: Notification[]): boolean {
  return notification.tag !== "" && oldestFirst.findLast(({ tag }) => tag === notification.tag) !== notification;
}

/** Sets the app's badge, and closes the notifications of settled cards and those of the kinds in `alsoClose`. */
export function closeStale(
  registration: ServiceWorkerRegistration,
  alsoClose: Closable[] = [],
  options?: LockOptions,
): Promise<void> {
  // All under one lock, or it could close a notification that has just taken an old one's tag.
  return withNotificationLock(async () => {
    // In this order, the links are at least as new as every notification that is checked against them.
    const notifications = await registration.getNotifications();
    const links = await readLinks();
    // While Safari handles a declarative push, this promise never settles.
    navigator.setAppBadge?.(links.reduce((sum, link) => sum + waitingCount(link), 0)).catch(() => {});
    for (const notification of notifications) {
      // One that Safari showed by itself has no subject.
      const subject: Subject = notification.data?.kind ? notification.data : { kind: "info" };
      if (isStale(subject, links, alsoClose) || isReplaced(notification, notifications)) notification.close();
    }
  }, options);
}

/** For cards that were answered in the app: until their outcomes come, their buttons would offer a second answer. */
export async function closeAnswered(link: string, numbers: number[]): Promise<void> {
  const registration = await navigator.serviceWorker?.getRegistration();
  await withNotificationLock(async () => {
    for (const notification of (await registration?.getNotifications?.()) ?? []) {
      if (notification.data?.link === link && numbers.includes(notification.data.number)) notification.close();
    }
  });
}
