import { hostname } from "node:os";
import type { DesktopView } from "../../../shared/device.ts";
import { NAME_LENGTH } from "../../../shared/link/pairing/exchange.ts";
import type { FolderOffer } from "../../../shared/order.ts";
import type { GrantView, RunView } from "../../../shared/run.ts";
import { oneLine } from "../../../shared/text.ts";
import type { ConfigFile } from "../config.ts";
import type { Grants } from "../grants.ts";
import type { Orders } from "../orders/orders.ts";
import type { Tasks } from "../orders/tasks.ts";
import type { Problems } from "../problems.ts";
import type { Runs } from "../runs/runs.ts";
import type { Channel, View } from "./channel.ts";
import type { Devices } from "./devices.ts";

interface ViewsDependencies {
  problems: Problems;
  config: ConfigFile;
  runs: Runs;
  grants: Grants;
  orders: Orders;
  tasks: Tasks;
  devices: Devices;
}

/** What is the same for every device. A change in `states` is sent to connected devices without delay. */
interface Lists {
  runs: View[];
  states: string;
  grants: GrantView[];
}

/** Changes come in bursts, and nobody waits on these lists. */
const BATCH_MS = 200;
/** The least time between two lists of runs with no change of state, for a visible app and for any other. */
const VISIBLE_GAP_MS = 1000;
const HIDDEN_GAP_MS = 30_000;
/** With each one's text cut to this length, the newest of the grants always fit in a frame. */
const LISTED_GRANTS = 500;
const COVERS_LENGTH = 400;

const stateOf = ({ id, state, turn, mode, stopping, orders }: RunView): string =>
  JSON.stringify([id, state, turn, mode, stopping, orders]);

/** What a device shows besides cards and steps: the desktop, its runs, its grants and the device's own orders. */
export class Views {
  readonly #needs: ViewsDependencies;
  readonly #shown = new WeakMap<Channel, { at: number; states: string }>();
  #ended?: Extract<View, { type: "endedRuns" }>;
  #folders?: FolderOffer[];
  #timer?: NodeJS.Timeout;
  #laterTimer?: NodeJS.Timeout;
  #claimBy?: number;

  constructor(needs: ViewsDependencies) {
    this.#needs = needs;
    const changed = (): void => this.#changed();
    needs.problems.on("change", changed);
    needs.config.on("change", () => {
      this.#folders = undefined;
      changed();
    });
    needs.runs.on("change", ({ report, progress }) => {
      if (progress.endedAt || this.#ended?.runs.some(({ id }) => id === report.id)) this.#ended = undefined;
      changed();
    });
    needs.orders.on("change", changed);
    needs.grants.on("change", changed);
    needs.devices.on("change", changed);
    changed();
  }

  /** When the temporary address that Sayso is at must be claimed. */
  get claimBy(): number | undefined {
    return this.#claimBy;
  }

  set claimBy(time: number | undefined) {
    this.#claimBy = time;
    this.#changed();
  }

  get name(): string {
    return (this.#needs.config.read().config.name || hostname().replace(/\.local$/, "")).slice(0, NAME_LENGTH);
  }

  /** With `force`, a frame goes even if nothing has changed, to confirm the device's notes. */
  show(channel: Channel, force = false): void {
    this.#folders = undefined;
    this.#show(channel, this.#lists(), (view) => force && view.type === "desktop");
  }

  /** Sends every view under a new version. */
  showAll(channel: Channel): void {
    this.#show(channel, this.#lists(), () => true);
  }

  /** Sends the views without the usual wait, as for a device that is about to open the app. */
  showSoon(channel: Channel): void {
    this.#shown.delete(channel);
    this.#changed();
  }

  close(): void {
    for (const timer of [this.#timer, this.#laterTimer]) clearTimeout(timer);
  }

  #changed(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      this.#showWhereDue();
    }, BATCH_MS).unref();
  }

  /** Each frame is a write at the relay, and a working run changes all the time. */
  #showWhereDue(): void {
    const channels = this.#needs.devices.channels();
    if (channels.length === 0) return;
    const lists = this.#lists();
    let soonest = Number.POSITIVE_INFINITY;
    for (const channel of channels) {
      const shown = this.#shown.get(channel);
      const gapMs = channel.online && channel.visible ? VISIBLE_GAP_MS : HIDDEN_GAP_MS;
      const hasNewState = channel.online && shown?.states !== lists.states;
      const waitMs = !shown || hasNewState ? 0 : gapMs - Math.abs(Date.now() - shown.at);
      if (waitMs <= 0) this.#show(channel, lists, () => false);
      else {
        soonest = Math.min(soonest, waitMs);
        channel.show(this.#orders(channel));
        if (channel.online) for (const view of this.#rarelyChangedViews(channel, lists)) channel.show(view);
      }
    }
    clearTimeout(this.#laterTimer);
    if (Number.isFinite(soonest)) this.#laterTimer = setTimeout(() => this.#showWhereDue(), soonest).unref();
  }

  #show(channel: Channel, lists: Lists, force: (view: View) => boolean): void {
    const views = [...lists.runs, this.#orders(channel), ...this.#rarelyChangedViews(channel, lists)];
    for (const view of views) channel.show(view, force(view));
    this.#shown.set(channel, { at: Date.now(), states: lists.states });
  }

  #lists(): Lists {
    const live = this.#needs.runs.views("live");
    this.#ended ??= { type: "endedRuns", runs: this.#needs.runs.views("ended") };
    return {
      runs: [this.#ended, { type: "runs", runs: live }],
      states: live.map(stateOf).sort().join(),
      grants: this.#grants(),
    };
  }

  /** The desktop's view is last, since it confirms a device's notes, and their effects must arrive first. */
  #rarelyChangedViews(channel: Channel, { grants }: Lists): View[] {
    return [
      { type: "grants", grants },
      { type: "desktop", desktop: this.#desktop(channel) },
    ];
  }

  #orders({ link, openOrders }: Channel): View {
    const { orders } = this.#needs;
    const recent = orders.recent(link.id);
    const older = openOrders
      .filter((id) => !recent.some((status) => status.id === id))
      .flatMap((id) => orders.status({ link: link.id, name: link.name }, id) ?? []);
    return { type: "orders", orders: [...older, ...recent] };
  }

  /** Making the list looks at each folder on the disk. */
  #offers(): FolderOffer[] {
    this.#folders ??= this.#needs.tasks.offers();
    return this.#folders;
  }

  #grants(): GrantView[] {
    const newest = this.#needs.grants.views().slice(-LISTED_GRANTS);
    return newest.map((grant) => ({ ...grant, covers: oneLine(grant.covers, COVERS_LENGTH) }));
  }

  #desktop({ link }: Channel): DesktopView {
    const links = this.#needs.devices.channels().map((channel) => channel.link);
    return {
      name: this.name,
      device: link.name,
      may: link.may,
      passkey: link.passkey && { credential: link.passkey.credential?.id },
      push: link.push,
      quiet: link.quiet,
      folders: link.may === "view" || link.unconfirmed ? undefined : this.#offers(),
      others: links.filter(({ name }) => name !== link.name).map(({ name, pairedAt }) => ({ name, pairedAt })),
      earlier: links.slice(0, Math.max(links.indexOf(link), 0)).map(({ id }) => id),
      removed: this.#needs.devices.removals,
      claimBy: this.#claimBy,
      problem: this.#needs.problems.list().join(" ") || undefined,
    };
  }
}
