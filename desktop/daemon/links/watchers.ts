import { type DeviceMessage, WATCH_MS } from "../../../shared/link/messages.ts";
import { messageOf } from "../../../shared/text.ts";
import type { Activity } from "../activity/activity.ts";
import type { Feed } from "../feed.ts";
import type { Run } from "../runs/run.ts";
import type { Runs } from "../runs/runs.ts";
import type { Channel } from "./channel.ts";

interface WatchersDependencies {
  feed: Feed;
  runs: Runs;
  activity: Activity;
  log(line: string): void;
}

interface Watch {
  channel: Channel;
  run: string;
  /** The version up to which the device has been sent the run's steps. */
  version: number;
  /** The last page without its steps, to tell whether anything is new. */
  about?: string;
  askedAt: number;
  /** The earliest time for the next page. Each page moves it on by one gap. */
  nextAt: number;
  timer?: NodeJS.Timeout;
}

/** Each page is a write at the relay, so they are rate-limited: a short burst, then one every `PAGE_GAP_MS`. */
const PAGE_GAP_MS = 250;
const BURST_PAGES = 6;
/** Each tab of a browser may show a run. */
const WATCHES_PER_DEVICE = 4;

const isCurrent = ({ channel, askedAt }: Watch): boolean => channel.online && Math.abs(Date.now() - askedAt) < WATCH_MS;

/** Sends a run's steps, as they happen, to the devices that have it on screen. */
export class Watchers {
  readonly #needs: WatchersDependencies;
  /** The latest last. */
  #watches: Watch[] = [];

  constructor(needs: WatchersDependencies) {
    this.#needs = needs;
    needs.activity.on("change", (run) => this.#changed(run));
    needs.runs.on("change", (run) => this.#changed(run));
  }

  /** The run that a device has on screen. */
  watchedBy(channel: Channel): string | undefined {
    return this.#watches.findLast((watch) => watch.channel === channel && isCurrent(watch))?.run;
  }

  receive(channel: Channel, { run, copy }: Extract<DeviceMessage, { type: "watch" }>): void {
    const others = this.#watches.filter((watch) => watch.channel === channel && watch.run !== run);
    const kept = others.slice(1 - WATCHES_PER_DEVICE);
    this.#keep((watch) => !watch.channel.closed && (watch.channel !== channel || kept.includes(watch)));
    if (!copy) return;
    // A restored desktop may have reused the device's version numbers for other steps.
    const version = copy.change < (channel.link.restoredChange ?? 0) ? 0 : copy.version;
    const watch = { channel, run, version, askedAt: Date.now(), nextAt: 0 };
    this.#watches.push(watch);
    this.#send(watch);
  }

  close(): void {
    this.#keep(() => false);
  }

  #keep(isKept: (watch: Watch) => boolean): void {
    for (const watch of this.#watches) if (!isKept(watch)) clearTimeout(watch.timer);
    this.#watches = this.#watches.filter(isKept);
  }

  #changed({ report }: Run): void {
    for (const watch of this.#watches) if (watch.run === report.id && isCurrent(watch)) this.#sendSoon(watch);
  }

  #sendSoon(watch: Watch): void {
    const delay = Math.min(Math.max(watch.nextAt - Date.now(), 0), PAGE_GAP_MS);
    watch.timer ??= setTimeout(() => this.#send(watch), delay).unref();
  }

  #send(watch: Watch): void {
    const { feed, runs, activity, log } = this.#needs;
    const { channel } = watch;
    watch.timer = undefined;
    const run = runs.find(watch.run);
    if (!run || channel.closed || channel.link.unconfirmed) return;
    try {
      const page = activity.page(run, watch.version);
      const about = JSON.stringify({ ...page, from: undefined, steps: undefined });
      if (about === watch.about) return;
      channel.reply({ type: "steps", change: feed.nextChange(), page });
      const nextAt = Math.max(watch.nextAt, Date.now() - (BURST_PAGES - 1) * PAGE_GAP_MS) + PAGE_GAP_MS;
      Object.assign(watch, { version: page.to, about, nextAt });
      if (page.more) this.#sendSoon(watch);
    } catch (error) {
      log(messageOf(error));
    }
  }
}
