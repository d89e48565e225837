import { limits } from "../../shared/limits.ts";
import { makeSigningKey, sign } from "../../shared/link/bytes.ts";
import { readInvitation } from "../../shared/link/pairing/code.ts";
import { join } from "../../shared/link/pairing/join.ts";
import { readAddress } from "../../shared/url.ts";
import { isIos } from "../platform.ts";
import { links, refresh } from "../state/desktops.ts";
import { connect } from "../state/sessions.ts";
import { withDatabase } from "../store/database.ts";
import { addLink } from "../store/links.ts";
import { codeTag, forget, markDevicesKnown, usedCodes, waitForStatus } from "./links.ts";

export interface Digits {
  digits: string;
  desktop: string;
}

const devices: [pattern: RegExp, name: string][] = [
  [/iPhone/, "iPhone"],
  [/iPad/, "iPad"],
  [/Android.*Mobile/, "Android phone"],
  [/Android/, "Android tablet"],
  [/Macintosh/, isIos ? "iPad" : "Mac"],
  [/Windows/, "Windows PC"],
];

export const guessedName: string = devices.find(([pattern]) => pattern.test(navigator.userAgent))?.[1] ?? "Browser";

/**
 * An unclaimed address can pass to someone else, who could then serve this app and use its keys. The desktop that made
 * the address removes its devices in time, but another desktop would not know to.
 */
function refuseIfAppIsTemporary(relay: string): void {
  const isHere = (url: string): boolean => new URL(url).origin === location.origin;
  const isTemporary = links.peek().some(({ address, desktop }) => desktop.claimBy && isHere(address.relay));
  if (!isTemporary || isHere(relay)) return;
  throw new Error(
    "This app came from a temporary address that has not been claimed, so it cannot pair with another address. " +
      "Open the pairing link in the browser, and install the app from there.",
  );
}

const TEST_KEY = "trial";

/** Some iPhones refuse to store a key, or read it back as null. Find that out before a pairing code is used up. */
async function checkKeysCanBeStored(): Promise<void> {
  try {
    const { privateKey } = await makeSigningKey();
    await withDatabase((database) => database.put("signingKeys", privateKey, TEST_KEY));
    const stored = await withDatabase((database) => database.get("signingKeys", TEST_KEY));
    await withDatabase((database) => database.delete("signingKeys", TEST_KEY));
    await sign(stored as CryptoKey, new Uint8Array(1));
  } catch (cause) {
    throw new Error(
      "This device cannot store the key that signs its answers, so it was not paired. Leave private browsing if you " +
        "are in it, or restart or update the device, and try again. The code has not been used.",
      { cause },
    );
  }
}

/** Pairs by a link or a code. Resolves to the link's id once the desktop has sent its first update over that link. */
export async function pair(
  text: string,
  name: string,
  onDigits: (shown: Digits) => void,
  signal: AbortSignal,
): Promise<string> {
  const { secret, relay = readAddress(new URL(".", location.href).href) } = readInvitation(text);
  refuseIfAppIsTemporary(relay);
  await checkKeysCanBeStored();
  const welcomed = await join({
    secret,
    relay,
    name: name.trim() || guessedName,
    known: links.peek(),
    connect,
    onDigits: (digits, desktop) => onDigits({ digits, desktop }),
    signal,
  });
  await addLink(welcomed);
  await refresh();
  // A browser may otherwise evict the keys of a site that has not been used for a while.
  navigator.storage?.persist?.().catch(() => {});
  const giveUp = new AbortController();
  signal.addEventListener("abort", () => giveUp.abort());
  const timeout = setTimeout(() => giveUp.abort(), limits.pairingMs);
  const link = await waitForStatus(welcomed.id, "paired", giveUp.signal);
  clearTimeout(timeout);
  if (link?.status === "paired") {
    await markDevicesKnown(link);
    await usedCodes.update((used) => ({ ...used, [link.id]: codeTag(secret) }));
    return link.id;
  }
  await forget(welcomed.id);
  throw new Error("The desktop did not answer, so nothing was paired. At the desk, run: sayso pair");
}
