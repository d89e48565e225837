import { desktopName } from "../names.ts";
import badge from "../public/badge.png?inline";
import icon from "../public/icon-192.png?inline";
import { type Subject, withNotificationLock } from "../push/displayed.ts";
import { pushSettings } from "../push/subscription.ts";
import { toFragment } from "../route.ts";
import { readLinks } from "../store/links.ts";
import type { Button, Content, Recipient } from "./content.ts";

declare const self: ServiceWorkerGlobalScope;

/** A page can be frozen while it holds the notification lock, so a push waits for it only this long. */
export const lockTimeout = (): LockOptions => ({ signal: AbortSignal.timeout(2000) });

const actions: Record<Button, object> = {
  allow: { title: "Allow once" },
  deny: { title: "Deny" },
  // Where notifications take no typed text, this is a plain button that opens the run.
  reply: { title: "Reply", type: "text", placeholder: "Message" },
};

export const inScope = (path: string): string => new URL(path, self.registration.scope).href;

export function fragmentOf(subject: Subject): string {
  if (subject.kind === "run" && subject.turn)
    return toFragment({ screen: "run", link: subject.link, run: subject.turn.id });
  const { link, number } = { number: undefined, ...subject };
  return toFragment(link && number !== undefined ? { screen: "card", link, number } : { screen: "inbox" });
}

/** Returns nothing for a desktop that this device is not paired with. */
export async function recipientFor(id: string): Promise<Recipient | undefined> {
  const [all, settings] = await Promise.all([readLinks(), pushSettings.read()]);
  const links = all.filter(({ status }) => status !== "removed");
  const link = links.find((paired) => paired.id === id);
  return link && { link, settings, desktop: desktopName(link, links), hasOtherDesktops: links.length > 1 };
}

async function closeTagged(tag: string): Promise<void> {
  for (const earlier of await self.registration.getNotifications({ tag })) earlier.close();
}

/** To replace a declarative push's own notification, the new one must have a `navigate` URL. */
export async function show(
  { title, body, tag, subject, buttons = [], isQuiet }: Content,
  isDeclarative = false,
): Promise<void> {
  const options = {
    body,
    tag,
    data: subject,
    // These are inlined. Chromium fetches a URL without the precache, and shows nothing for 90 s if the host hangs.
    icon,
    badge,
    // A reminder takes its card's tag, and would otherwise come without a sound.
    ...(isQuiet ? { silent: true } : { renotify: true }),
    actions: buttons.map((action) => ({ action, ...actions[action] })),
    ...(isDeclarative && { navigate: inScope(fragmentOf(subject)) }),
  };
  const display = (): Promise<boolean> => self.registration.showNotification(title, options).then(() => true);
  if (isDeclarative) {
    // Safari ignores the tag, and lists this notification only after the worker has ended, too late for `closeStale`.
    closeTagged(tag).catch(console.warn);
    // Safari may never settle this promise during a declarative push, so it is not awaited and takes no lock.
    display().catch(console.warn);
  } else if (!(await withNotificationLock(display, lockTimeout())))
    await withNotificationLock(display, { steal: true });
}
