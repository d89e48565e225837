import { setTimeout as sleep } from "node:timers/promises";
import type { Home } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import { readAddress } from "../../../shared/url.ts";
import { readSettings, type Settings } from "../../daemon/settings.ts";
import { deploy } from "../deploy/deploy.ts";
import { canDeployTemporarily } from "../deploy/wrangler.ts";
import { Cancelled } from "../exit.ts";
import { DEFAULT_PORT, withHosting } from "../hosting.ts";
import { heading, say, withSpinner } from "../terminal/output.ts";
import { askText, type MenuItem, pick } from "../terminal/prompts.ts";
import { waitForRelay } from "../web.ts";
import { findTunnel, notInstalled } from "./tunnel-programs.ts";

const NEW_ADDRESS_MS = 5 * 60_000;

type HostingName = "temporary" | "cloudflared" | "deploy" | "tailscale" | "proxy" | "relay" | "local";

/** The first one that this Node can use reaches a phone with no account. */
const hostings: MenuItem<HostingName>[] = [
  { value: "temporary", label: "Cloudflare, with no account", hint: "free; claim it within an hour to keep it" },
  {
    value: "cloudflared",
    label: "A quick tunnel, with no account",
    hint: "using it accepts https://www.cloudflare.com/website-terms/",
  },
  { value: "deploy", label: "My Cloudflare account", hint: "a permanent address, on the free plan" },
  { value: "tailscale", label: "Tailscale", hint: "a permanent address; the phone needs Tailscale" },
  { value: "proxy", label: "My own HTTPS reverse proxy" },
  { value: "relay", label: "A relay that is already running" },
  { value: "local", label: "Not yet: try it in a browser on this computer", hint: "no phone can reach it" },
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

async function waitForProgram(tunnel: string, signal: AbortSignal): Promise<void> {
  if (await findTunnel(tunnel)) return;
  say(
    `${notInstalled(tunnel)}\nDo that in another terminal. Sayso continues once it is installed. To cancel, press Ctrl+C.`,
  );
  const found = async (): Promise<void> => {
    while (!(await findTunnel(tunnel))) await sleep(500, undefined, { signal });
  };
  await withSpinner(`Waiting for ${tunnel} to be installed`, found());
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
      await waitForProgram(hosting, signal);
      return withHosting(settings, { tunnel: hosting });
    case "proxy":
      say(`Have the proxy forward everything, WebSockets included, to 127.0.0.1:${settings.port ?? DEFAULT_PORT}.`);
      return withHosting(settings, { publicUrl: await typeAddress("The proxy's HTTPS address:", signal) });
    case "relay": {
      const relay = await typeAddress("The relay's address:", signal);
      const key = await askText("Its operator key (leave empty if it is open to all):", { secret: true, signal });
      say("Whoever serves the app can answer as your device. If the relay is not yours, serve the app yourself.");
      const appUrl = await typeAddress("The app's address (leave empty to use the relay's):", signal, true);
      return { ...withHosting(settings, { relay, appUrl }), relayKey: key.trim() || undefined };
    }
    case "temporary":
    case "deploy": {
      const { url } = await deploy(home, { temporary: hosting === "temporary" });
      // After the time-out, pairing says what is wrong, and can be tried again.
      await withSpinner(
        "Waiting for the new address, which can take a few minutes",
        waitForRelay(url, NEW_ADDRESS_MS, signal),
      );
      return { ...readSettings(home), port: settings.port };
    }
  }
}

/** Asks how a phone is to reach this computer, and resolves to the settings for that. */
export async function chooseHosting(home: Home, settings: Settings, signal: AbortSignal): Promise<Settings> {
  heading("Welcome to Sayso");
  say("This guide connects your phone, and then your agents. It asks before it changes anything.\n");
  const items = hostings.filter(({ value }) => value !== "temporary" || canDeployTemporarily);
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
