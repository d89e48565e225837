import { fromBase64 } from "../../../shared/link/bytes.ts";
import { REMOVAL_SLOT, slotKey } from "../../../shared/link/slots.ts";
import type { Mailbox } from "../../../shared/mailbox/connection.ts";
import type { Connect } from "./socket.ts";
import type { LinkStore, RemovedLink } from "./store.ts";

/** Empties each removed device's mailbox and leaves it a last message, whenever the relay can be reached. */
export class RemovalMessages {
  readonly #store: LinkStore;
  readonly #connect: Connect;
  readonly #open = new Map<string, Mailbox>();

  constructor(store: LinkStore, connect: Connect) {
    this.#store = store;
    this.#connect = connect;
  }

  sendAll(): void {
    for (const removed of this.#store.untold()) if (!this.#open.has(removed.id)) this.#send(removed);
  }

  close(): void {
    for (const mailbox of this.#open.values()) mailbox.close();
  }

  #send(removed: RemovedLink): void {
    const mailbox = this.#connect(removed, {
      frame: (key) => queueMicrotask(() => mailbox.take(key)),
      ready: (held) => {
        for (const key of held.keys()) mailbox.drop(key);
        // A desktop that is later restored from an older backup finds the time of the removal in this version.
        mailbox.put(slotKey(REMOVAL_SLOT), removed.at ?? 0, fromBase64(removed.frame as string));
      },
      stored: () => {
        mailbox.close();
        this.#open.delete(removed.id);
        try {
          this.#store.told(removed);
        } catch {
          // It is then sent once more at the next start.
        }
      },
      peer: () => {},
      down: () => {},
    });
    this.#open.set(removed.id, mailbox);
  }
}
