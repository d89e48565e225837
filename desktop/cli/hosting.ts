import { randomBytes } from "node:crypto";
import { quoteWords } from "../../shared/text.ts";
import { SaysoError } from "../client/error.ts";
import type { Settings } from "../daemon/settings.ts";

export const DEFAULT_PORT = 7297;

/** How devices reach this desktop. With nothing set, only a browser on the same machine can. */
export type Hosting = Pick<Settings, "relay" | "publicUrl" | "tunnel" | "appUrl">;

export function hasHosting({ relay, publicUrl, tunnel }: Hosting): boolean {
  return Boolean(relay ?? publicUrl ?? tunnel);
}

/** The operator keys of the present relay and of all earlier ones, by address. */
export function relayKeys({ pastKeys, relay, relayKey = "" }: Settings): Record<string, string> {
  return { ...pastKeys, ...(relay && { [relay]: relayKey }) };
}

/** New hosting settings replace all of the old ones. An operator key is only ever sent to the relay that it was given for. */
export function withHosting(settings: Settings, { relay, publicUrl, tunnel, appUrl }: Hosting): Settings {
  if (tunnel && (relay || publicUrl)) {
    throw new SaysoError(
      "A tunnel gives the built-in relay its address, so --tunnel cannot be used with --relay or --public-url.",
    );
  }
  const sameRelay = relay !== undefined && relay === settings.relay;
  const pastKeys = relayKeys(settings);
  return {
    ...settings,
    pastKeys,
    lapsed: undefined,
    relay,
    publicUrl,
    tunnel,
    // Dropping it quietly would hand the app, and so the device's keys, to whoever runs that relay.
    appUrl: appUrl ?? (sameRelay ? settings.appUrl : undefined),
    relayKey: (relay && pastKeys[relay]) || undefined,
  };
}

export const HOW_TO_MAKE_KEY = "Make one with: openssl rand -hex 24";

/** The command line with which another desktop uses a relay. */
export function commandToJoin(relay: string, key?: string, appUrl = relay): string {
  const words = ["sayso", "start", "--relay", relay, ...(appUrl === relay ? [] : ["--app-url", appUrl])];
  return `${key ? `SAYSO_RELAY_KEY=${quoteWords([key])} ` : ""}${quoteWords(words)}`;
}

export function newOperatorKey(): string {
  return randomBytes(24).toString("hex");
}

/** The operator key that a relay will require. A shorter one could be guessed at the rate that a relay allows. */
export function readOperatorKey(): string | undefined {
  const key = process.env.SAYSO_RELAY_KEY?.trim() || undefined;
  if (key && (key.length < 16 || key.length > 256)) {
    throw new SaysoError(`SAYSO_RELAY_KEY must have 16 to 256 characters. ${HOW_TO_MAKE_KEY}`);
  }
  return key;
}
