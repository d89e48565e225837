// The notices that a link has for the person: late answers, and messages that one end was too old to read.
import { PROTOCOL_VERSION } from "../messages.ts";
import { type DeviceStore, updateLink } from "./exchange.ts";
import { type DeviceLink, withoutCardChanges } from "./link.ts";

/** It works on a removed link too, which keeps its late answers. */
export async function dismissLateAnswer(store: DeviceStore, id: string, card: number): Promise<void> {
  await store.update(id, (link) =>
    withoutCardChanges({ ...link, lateAnswers: link.lateAnswers.filter((late) => late.card !== card) }),
  );
}

/** A skipped card stays listed for as long as it waits. */
export async function dismissSkipped(store: DeviceStore, id: string): Promise<void> {
  await updateLink(store, id, (link) => ({ ...link, skipped: link.skipped.filter(({ card }) => card !== undefined) }));
}

/** Says which end to update, if one is older than the other, and what was skipped because of it. */
export function versionProblem({ status, syncState, skipped, desktop }: DeviceLink): string | undefined {
  if (status !== "paired") return undefined;
  const { protocol = 1 } = syncState;
  const [first] = skipped;
  if (!first && protocol === PROTOCOL_VERSION) return undefined;
  const updateDesktop = `Update Sayso on ${desktop.name}, and start it again.`;
  const updateApp = "Close and open the app to update it. If you host the app yourself, deploy it again first.";
  if (first?.by === "desktop") return `${desktop.name} does not know “${first.name}”, and skipped it. ${updateDesktop}`;
  if (first?.card !== undefined) return `A “${first.name}” card is waiting that this app cannot show. ${updateApp}`;
  if (first) return `This app does not know “${first.name}”, and skipped it. ${updateApp}`;
  return protocol > PROTOCOL_VERSION
    ? `This app is older than Sayso on ${desktop.name}. ${updateApp}`
    : `Sayso on ${desktop.name} is older than this app. ${updateDesktop}`;
}
