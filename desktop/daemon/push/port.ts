import type { Card } from "../../../shared/card.ts";
import type { PushHealth, Subscription } from "../../../shared/device.ts";
import type { Push } from "../../../shared/link/push.ts";

/** A paired device, as the pusher sees it. */
export interface PushTarget {
  id: string;
  appUrl: string;
  subscription: Subscription;
  health: PushHealth;
  /** The relay's word that the app is connected. It may delay a push for a moment, and never cancels one. */
  connected: boolean;
  /** Seals a push, with the whole card inside it if one is given. The caller checks that the frame fits. */
  seal(push: Push, card?: Card): Uint8Array;
  /** Stores the health, and shows it at the desk and in the app. */
  report(health: PushHealth): void;
}

/** What the daemon offers its pusher. */
export interface PushPort {
  /** The devices that have a subscription. */
  targets(): PushTarget[];
  /** The open cards, oldest first. */
  waiting(): Card[];
  /** When a person last used this run's terminal, by `Date.now()`. */
  deskUsedAt(run: string): number;
  /** The hosts that config.json adds to the push services'. */
  extraHosts(): string[];
  log(line: string): void;
}

/** What the pusher is told. Nothing here throws or makes the daemon wait, but for `test`. */
export interface Pusher {
  /** Also called, with `restored`, for each card that was open when the daemon started. */
  raised(card: Card, restored?: boolean): void;
  settled(card: Card): void;
  /** The device's signed word that its app is in view, and holds the cards with these numbers. */
  seen(target: string, cards: Set<number>): void;
  /** The device has sent a new subscription. */
  subscribed(target: string): void;
  /** The device's signed word that this push reached it. */
  arrived(target: string, push: string): void;
  /** Sends a test push, and says whether the device confirmed it in time. */
  test(target: string): Promise<boolean>;
  close(): void;
}
