// When the relay's address changes, the desktop cannot say so through the relay. It sends a move code instead, inside
// each push, or shows it as a QR code. The code is an ordinary sealed frame, left unpadded so that it can be scanned.
import * as v from "valibot";
import type { Move } from "../device.ts";
import { fromBase64, fromJson, toBase64, toJson } from "./bytes.ts";
import type { DesktopLink } from "./desktop.ts";
import type { DeviceStore } from "./device/exchange.ts";
import { type DeviceLink, withoutCardChanges } from "./device/link.ts";
import { withNote } from "./device/transitions.ts";
import { sealFrame } from "./frame.ts";
import { openAndAdvance } from "./keyring.ts";

const PREFIX = "sayso-move:";

const MoveMessage = v.object({
  type: v.literal("move"),
  number: v.number(),
  relay: v.string(),
  app: v.optional(v.string()),
});

export function isQuickTunnel(url: string): boolean {
  return new URL(url).hostname.endsWith(".trycloudflare.com");
}

/**
 * Whoever answers at the address that an app was installed from can replace the app, and so answer as the device. A
 * pairing may outlive that address only if nobody can get it: a quick tunnel's name is random, and cannot be asked for.
 */
export function mayFollow(installedFrom: string, appUrl: string): boolean {
  return installedFrom === appUrl || isQuickTunnel(installedFrom);
}

/** The code for the move that a device has yet to follow, if there is one. */
export function pendingMoveCode({ keyring: { keys, current }, move }: DesktopLink): string | undefined {
  if (!move || move.followed) return undefined;
  const { number, relay, app } = move;
  const key = keys.find(({ epoch }) => epoch === current)?.toDevice;
  const message = toJson({ type: "move", number, relay, app: app === relay ? undefined : app });
  return key && PREFIX + toBase64(sealFrame(key, current, message, undefined, false));
}

export const isMoveCode = (text: string): boolean => text.trim().startsWith(PREFIX);

async function openMove({ keyring }: DeviceLink, code: string): Promise<Move | undefined> {
  try {
    // A terminal wraps the code, so a pasted one may have line breaks in it.
    const frame = fromBase64(code.replace(/\s/g, "").slice(PREFIX.length));
    const opened = await openAndAdvance(keyring, "toDevice", frame);
    const move = opened && fromJson(MoveMessage, opened.content);
    return move && { number: move.number, relay: move.relay, app: move.app ?? move.relay };
  } catch {
    return undefined;
  }
}

/** Points a link at its desktop's new relay, and queues the note that confirms it. Only the newest move counts. */
export async function followMove(
  store: DeviceStore,
  id: string,
  code: string,
): Promise<"followed" | "old" | "unreadable"> {
  const link = await store.link(id);
  const move = link && (await openMove(link, code));
  if (!move) return "unreadable";
  const changed = await store.update(id, (latest) => {
    if (move.number <= (latest.move?.number ?? 0)) return withoutCardChanges(latest);
    const moved = { ...latest, move, address: { ...latest.address, relay: move.relay } };
    return withoutCardChanges(withNote(moved, { type: "moved", number: move.number }, Date.now()));
  });
  return changed?.link.move?.number === move.number ? "followed" : "old";
}
