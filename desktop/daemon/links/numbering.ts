import type { Feed } from "../feed.ts";
import type { Channel } from "./channel.ts";
import type { Views } from "./views.ts";

/** Two desktops that share a link take turns at it this often, so that each still gets its cards through. */
const TURN_MS = 5000;
const TWIN_SHOWN_MS = 60_000;

const TWIN =
  "Another Sayso seems to be running from a copy of this one's state, so cards come and go. Stop one of them. " +
  "To use both, stop one, delete its SAYSO_HOME, start it and pair again.";

/**
 * A device ignores changes that are numbered below the latest that it has seen. So when one has seen a number that
 * this desktop has not reached, the desktop skips ahead.
 */
export class Numbering {
  readonly #feed: Feed;
  readonly #views: Views;
  readonly #firstChange: number;
  /** The devices that have followed this daemon's numbers. If one is ahead later, another daemon gave it that number. */
  readonly #following = new WeakSet<Channel>();
  readonly #twinTimers = new WeakMap<Channel, NodeJS.Timeout>();

  constructor(feed: Feed, views: Views) {
    this.#feed = feed;
    this.#views = views;
    this.#firstChange = feed.change;
  }

  deviceHasSeen(channel: Channel, change: number): void {
    if (change <= this.#feed.change) {
      if (change >= this.#firstChange) this.#following.add(channel);
    } else if (this.#following.has(channel)) {
      channel.setProblem("twin", TWIN);
      clearTimeout(this.#twinTimers.get(channel));
      this.#twinTimers.set(channel, setTimeout(() => channel.setProblem("twin", undefined), TWIN_SHOWN_MS).unref());
      setTimeout(() => this.#skipLater(channel, change), TURN_MS).unref();
    } else this.#skip(channel, change);
  }

  #skip(channel: Channel, change: number): void {
    if (channel.closed) return;
    this.#feed.skipPast(change);
    this.#views.showAll(channel);
  }

  #skipLater(channel: Channel, change: number): void {
    try {
      this.#skip(channel, change);
    } catch {
      // The database reports the problem, and the device's next sync tries again.
    }
  }
}
