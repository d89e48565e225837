import { pendingMoveCode } from "../../../shared/link/move.ts";
import { messageOf } from "../../../shared/text.ts";
import type { Feed } from "../feed.ts";
import type { PushTarget } from "../push/sender.ts";
import type { Channel } from "./channel.ts";
import type { Devices } from "./devices.ts";
import type { Publisher } from "./publisher.ts";
import type { Views } from "./views.ts";
import type { Watchers } from "./watchers.ts";

interface TargetDependencies {
  feed: Feed;
  devices: Devices;
  publisher: Publisher;
  views: Views;
  watchers: Watchers;
  log(line: string): void;
}

function targetOf(
  { feed, devices, log, publisher, views, watchers }: TargetDependencies,
  channel: Channel,
): PushTarget[] {
  const { id, appUrl, subscription, push: health, quiet } = channel.link;
  if (!subscription || channel.closed || channel.link.unconfirmed) return [];
  const seal: PushTarget["seal"] = (push, card) => {
    // The push may make the device look in its mailbox.
    publisher.flush(channel);
    views.showSoon(channel);
    const open = card && feed.cards.get(card.number);
    if (!card || !open) return channel.seal({ type: "push", standing: channel.syncState, push });
    // A card that has lost what came before it gets a lower version, so that the whole card replaces it.
    const version = open.card.before && !card.before ? open.version - 1 : open.version;
    return channel.sealUpdate({ type: "card", card }, version, push);
  };
  const report: PushTarget["report"] = (push) => {
    try {
      devices.save(channel, { push });
    } catch (error) {
      log(messageOf(error));
    }
  };
  return [
    {
      id,
      appUrl,
      subscription,
      health,
      moveCode: () => pendingMoveCode(channel.link),
      connected: channel.online,
      quiet,
      watching: watchers.watchedBy(channel),
      seal,
      report,
    },
  ];
}

/** The devices that have a push subscription. */
export function pushTargets(needs: TargetDependencies): PushTarget[] {
  return needs.devices.channels().flatMap((channel) => targetOf(needs, channel));
}
