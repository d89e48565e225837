import { hostname } from "node:os";
import type { DesktopView } from "../../../shared/device.ts";
import { NAME_LENGTH } from "../../../shared/link/pairing/exchange.ts";
import type { GrantView } from "../../../shared/run.ts";
import { oneLine } from "../../../shared/text.ts";
import type { ConfigFile } from "../config.ts";
import type { Grants } from "../grants.ts";
import type { Problems } from "../problems.ts";
import type { Runs } from "../runs/runs.ts";
import type { Channel, View } from "./channel.ts";
import type { Devices } from "./devices.ts";

interface ViewsDependencies {
  problems: Problems;
  config: ConfigFile;
  runs: Runs;
  grants: Grants;
  devices: Devices;
}

/** Changes come in bursts, and nobody waits on these lists. */
const GATHER_MS = 200;
/** With each one's text cut to this length, the newest of the grants always fit in a frame. */
const LISTED_GRANTS = 500;
const COVERS_LENGTH = 400;

/** What a device shows besides cards: the desktop, its runs and its grants. */
export class Views {
  readonly #needs: ViewsDependencies;
  #timer?: NodeJS.Timeout;
  #claimBy?: number;

  constructor(needs: ViewsDependencies) {
    this.#needs = needs;
    const changed = (): void => this.#changed();
    needs.problems.on("change", changed);
    needs.config.on("change", changed);
    needs.runs.on("change", changed);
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

  /** A device that is not connected gets the lists when it next asks, which spares the relay most of the writes. */
  #changed(): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      for (const channel of this.#needs.devices.channels()) if (channel.online) this.show(channel);
    }, GATHER_MS).unref();
  }

  /** With `anyway`, a frame goes even if nothing has changed, to confirm the device's notes. */
  show(channel: Channel, anyway = false): void {
    for (const view of this.#views(channel)) channel.show(view, anyway && view.type === "desktop");
  }

  /** Sends every view under a new version. */
  showAll(channel: Channel): void {
    for (const view of this.#views(channel)) channel.show(view, true);
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  /** The desktop's view is last, so that a device which learns that its notes were taken has what they changed. */
  #views(channel: Channel): View[] {
    return [
      { type: "runs", runs: this.#needs.runs.views("live") },
      { type: "grants", grants: this.#grants() },
      { type: "desktop", desktop: this.#desktop(channel) },
    ];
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
      others: links.filter(({ name }) => name !== link.name).map(({ name, pairedAt }) => ({ name, pairedAt })),
      earlier: links.slice(0, Math.max(links.indexOf(link), 0)).map(({ id }) => id),
      removed: this.#needs.devices.removals,
      claimBy: this.#claimBy,
      problem: this.#needs.problems.list().join(" ") || undefined,
    };
  }
}
