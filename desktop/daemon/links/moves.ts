import { mayFollow } from "../../../shared/link/move.ts";
import { isLoopback } from "../../../shared/url.ts";
import type { Channel } from "./channel.ts";
import type { Devices } from "./devices.ts";

/** Starts a move for each device that knows another address than the present one, and may follow. Gives those devices. */
export function startMoves(devices: Devices, relay: string, app: string): Channel[] {
  for (const channel of devices.channels()) {
    const { move, relayUrl, appUrl } = channel.link;
    const told = move ?? { number: 0, relay: relayUrl, app: appUrl };
    if (told.relay === relay && told.app === app) continue;
    // To a phone, a loopback address would mean the phone itself.
    if (mayFollow(appUrl, app) && (!isLoopback(relay) || isLoopback(relayUrl))) {
      devices.save(channel, { move: { number: Math.max(Date.now(), told.number + 1), relay, app } }, true);
    } else if (move && !move.followed) {
      devices.save(channel, { move: undefined }, true);
    }
  }
  return devices.channels().filter(({ link }) => link.move && !link.move.followed);
}

/** The device confirms a move, through the relay that the move named. */
export function finishMove(devices: Devices, channel: Channel, number: number): void {
  const { move } = channel.link;
  if (move?.number === number) devices.save(channel, { relayUrl: move.relay, move: { ...move, followed: true } }, true);
}
