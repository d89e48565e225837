import { setTimeout as sleep } from "node:timers/promises";
import which from "which";
import type { Home } from "../../../shared/home.ts";
import { messageOf } from "../../../shared/text.ts";
import { readAddress } from "../../../shared/url.ts";
import type { Settings } from "../../daemon/settings.ts";
import { Cancelled } from "../exit.ts";
import { DEFAULT_PORT, withHosting } from "../hosting.ts";
import { heading, say, withSpinner } from "../terminal/output.ts";
import { askText, type MenuItem, pick } from "../terminal/prompts.ts";
import { download } from "../web.ts";

const NEW_ADDRESS = { timeoutMs: 5 * 60_000, pauseMs: 2000 };

type HostingName = "local" | "deploy" | "tailscale" | "cloudflared" | "proxy" | "relay";

const hostings: (MenuItem<HostingName> & { needs?: string })[] = [
  { value: "local", label: "Not yet: try it in a browser on this computer", hint: "nothing to set up" },
  { value: "deploy", label: "My Cloudflare account", hint: "a lasting address, on the free plan", needs: "npm" },
  { value: "tailscale", label: "Tailscale", hint: "a lasting address; the phone needs Tailscale", needs: "tailscale" },
  {
    value: "cloudflared",
    label: "A cloudflared quick tunnel",
    hint: "the address will not last",
    needs: "cloudflared",
  },
  { value: "proxy", label: "My own HTTPS reverse proxy" },
  { value: "relay", label: "A relay that is already running" },
];

async function typeAddress(message: string, signal: AbortSignal, optional = false): Promise<string | undefined> {
  const read = (text: string): string | undefined => (optional && !text.trim() ? undefined : readAddress(text));
  const problem = (text: string): string | undefined => {
    try {
      return void read(text);
    } catch (error) {
      return messageOf(error);
    }
  };
  return read(await askText(message, { problem, signal }));
}

/** Returns without an error at the time-out. Pairing then says what is wrong, and can be tried again. */
async function waitForRelay(relay: string, signal: AbortSignal): Promise<void> {
  for (const deadline = Date.now() + NEW_ADDRESS.timeoutMs; Date.now() < deadline; ) {
    if ((await download(`${relay}/health`).catch(() => undefined))?.status === 200) return;
    await sleep(NEW_ADDRESS.pauseMs, undefined, { signal });
  }
}

async function settingsFor(
  hosting: HostingName,
  settings: Settings,
  home: Home,
  signal: AbortSignal,
): Promise<Settings> {
  switch (hosting) {
    case "local":
      return withHosting(settings, {});
    case "tailscale":
    case "cloudflared":
      return withHosting(settings, { tunnel: hosting });
    case "proxy":
      say(`Have the proxy pass everything, WebSockets included, to 127.0.0.1:${settings.port ?? DEFAULT_PORT}.`);
      return withHosting(settings, { publicUrl: await typeAddress("The proxy's HTTPS address:", signal) });
    case "relay": {
      const relay = await typeAddress("The relay's address:", signal);
      const key = await askText("Its operator key (none if it is open to all):", { secret: true, signal });
      say("Whoever serves the app can answer as your device. If the relay is not yours, serve the app yourself.");
      const appUrl = await typeAddress("The app's address (none to take it from the relay):", signal, true);
      return { ...withHosting(settings, { relay, appUrl }), relayKey: key.trim() || undefined };
    }
    case "deploy": {
      say("Running wrangler, Cloudflare's own tool. It signs you in if need be.");
      const { url, key, joinCommand } = await (await import("../deploy/deploy.ts")).deploy(home);
      say(`To use this relay from another machine: ${joinCommand}`);
      await withSpinner("Waiting for the new address, which can take a few minutes", waitForRelay(url, signal));
      return { ...withHosting(settings, { relay: url }), relayKey: key };
    }
  }
}

/** Lists the ways of hosting that are installed on this machine, and resolves to the settings for the chosen one. */
export async function chooseHosting(home: Home, settings: Settings, signal: AbortSignal): Promise<Settings> {
  heading("Welcome to Sayso");
  say("Three steps: reach your phone, pair it, attach your agent. Nothing is changed without your yes.\n");
  const found = await Promise.all(hostings.map(({ needs }) => !needs || which(needs, { nothrow: true })));
  const items = hostings.filter((_, at) => found[at]);
  for (;;) {
    const hosting = await pick("How will your phone reach this computer?", items, { signal });
    try {
      return await settingsFor(hosting, settings, home, signal);
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof Cancelled) throw error;
      say(messageOf(error));
    }
  }
}
