import { answerFrames, noteFrames, type Outgoing, recordReceipt } from "../../shared/link/device/inbox.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { putFrame } from "../../shared/mailbox/http.ts";
import { store } from "../store/links.ts";

/** Sends a link's queued answers and notes, side by side. They stay queued until the desktop confirms them. */
export async function sendQueued(id: string): Promise<void> {
  const link = await store.link(id);
  if (!link) return;
  const put = async ([key, frame]: Outgoing): Promise<void> => {
    await putFrame(fetch, link.address, key, 0, frame);
    await recordReceipt(store, id, key);
  };
  // Notes are signed now, which fails on a locked iPhone. That must not hold up the answers.
  await Promise.all([...answerFrames(link).map(put), noteFrames(store, link).then((all) => Promise.all(all.map(put)))]);
}

/** The newest of the open cards that the device does not hold. */
export function missingCards({ syncState, cards }: DeviceLink, most: number): number[] {
  const held = new Set(cards);
  const open = syncState.open.flatMap(([first, last]) =>
    Array.from({ length: last - first + 1 }, (_, at) => first + at),
  );
  return open.filter((number) => !held.has(number)).slice(-most);
}
