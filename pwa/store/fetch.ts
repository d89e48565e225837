import type { DeviceLink } from "../../shared/link/device/link.ts";
import { slotKey } from "../../shared/link/slots.ts";
import { fetchFrames } from "../../shared/mailbox/http.ts";
import { store } from "./links.ts";

/** Fetches and stores what the desktop has put for these cards, or, with none named, all that it has put. */
export async function fetchCards({ id, address }: DeviceLink, numbers?: number[]): Promise<void> {
  if (numbers?.length === 0) return;
  // A page with an empty cache gets the frames, and the code that opens them, in the same round trip.
  const [frames, { receive }] = await Promise.all([
    fetchFrames(fetch, address, numbers?.map(slotKey)),
    import("../../shared/link/device/inbox.ts"),
  ]);
  await receive(store, id, [...frames.values()]);
}
