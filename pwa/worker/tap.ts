import type { Subject } from "../push/displayed.ts";
import { answerCard } from "./answers.ts";
import { replyToTurn } from "./replies.ts";
import { fragmentOf, inScope } from "./show.ts";

declare const self: ServiceWorkerGlobalScope;

async function openApp(subject: Subject): Promise<void> {
  const fragment = fragmentOf(subject);
  const [client] = await self.clients.matchAll({ type: "window" });
  if (!client) return void (await self.clients.openWindow(inScope(fragment)));
  // A navigation could lose a half-written answer.
  client.postMessage({ type: "open", fragment });
  await client.focus();
}

/** `reply` is what was typed, where notifications take text. */
export async function onTap(event: NotificationEvent & { reply?: string | null }): Promise<void> {
  const subject: Subject = event.notification.data ?? { kind: "info" };
  const typed = event.reply?.trim();
  event.notification.close();
  if (event.action && subject.kind === "card") await answerCard(subject.link, subject.number, event);
  else if (typed && subject.kind === "run" && subject.turn) await replyToTurn(subject.link, subject.turn, typed);
  else await openApp(subject);
}
