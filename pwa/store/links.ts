import type { Card } from "../../shared/card.ts";
import type { DeviceStore } from "../../shared/link/device/exchange.ts";
import type { DeviceLink, NewLink } from "../../shared/link/device/link.ts";
import { slotKey } from "../../shared/link/slots.ts";
import { fetchFrames } from "../../shared/mailbox/http.ts";
import { announce, keysOf, withDatabase } from "./database.ts";

export const store: DeviceStore = {
  link: (id) => withDatabase((database) => database.get("links", id)),
  signingKey: async (id) => (await withDatabase((database) => database.get("signingKeys", id))) ?? undefined,

  async update(id, change) {
    const made = await withDatabase(async (database) => {
      const transaction = database.transaction(["links", "cards"], "readwrite");
      const [links, cards] = [transaction.objectStore("links"), transaction.objectStore("cards")];
      const before = await links.get(id);
      if (!before) return undefined;
      const next = change(before);
      await Promise.all([
        links.put(next.link),
        ...next.added.map((card) => cards.put(card, [id, card.number])),
        ...next.removed.map((number) => cards.delete([id, number])),
        transaction.done,
      ]);
      return next;
    });
    if (made) announce({ link: id });
    return made;
  },
};

export function readLinks(): Promise<DeviceLink[]> {
  return withDatabase((database) => database.getAll("links"));
}

/** A link's open cards, the oldest first: all of them, or those numbered from `first` to `last`. */
export function readCards(link: string, first = 0, last = Number.POSITIVE_INFINITY): Promise<Card[]> {
  return withDatabase((database) => database.getAll("cards", IDBKeyRange.bound([link, first], [link, last])));
}

export async function addLink({ signingKey, ...link }: NewLink): Promise<void> {
  await withDatabase((database) => {
    const transaction = database.transaction(["links", "signingKeys"], "readwrite");
    const [links, keys] = [transaction.objectStore("links"), transaction.objectStore("signingKeys")];
    return Promise.all([keys.put(signingKey, link.id), links.put(link), transaction.done]);
  });
  announce({ link: link.id });
}

export async function deleteLink(id: string): Promise<void> {
  await withDatabase((database) => {
    const transaction = database.transaction(["links", "cards", "steps", "signingKeys"], "readwrite");
    return Promise.all([
      transaction.objectStore("links").delete(id),
      transaction.objectStore("cards").delete(keysOf(id)),
      transaction.objectStore("steps").delete(keysOf(id)),
      transaction.objectStore("signingKeys").delete(id),
      transaction.done,
    ]);
  });
  announce({ link: id });
}

/** Fetches and stores these slots (a card's slot is its number), or the whole mailbox if `numbers` is not given. */
export async function fetchSlots({ id, address }: DeviceLink, numbers?: number[]): Promise<void> {
  if (numbers?.length === 0) return;
  // A page with an empty cache gets the frames, and the code that opens them, in the same round trip.
  const [frames, { receive }] = await Promise.all([
    fetchFrames(fetch, address, numbers?.map(slotKey)),
    import("../../shared/link/device/exchange.ts"),
  ]);
  await receive(store, id, [...frames.values()]);
}
