import { once } from "node:events";
import type { Home } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import { findHome } from "../../client/home.ts";
import { claimHome } from "../../daemon/database.ts";
import { readSettings, type Settings } from "../../daemon/settings.ts";
import { callDaemon } from "../daemon.ts";
import { askWhichToKeep } from "../devices.ts";
import { interruptible } from "../exit.ts";
import { type Hosting, hasHosting, newOperatorKey, readOperatorKey, withHosting } from "../hosting.ts";
import { hasService, takeOverFromService } from "../service/index.ts";
import { isInteractive, say } from "../terminal/output.ts";
import type { StartContext } from "./daemon-host.ts";
import { serve } from "./serve.ts";

export interface Flags extends Hosting {
  port?: number;
  local?: boolean;
  guide?: boolean;
}

function withFlags(saved: Settings, flags: Flags): Settings {
  const settings = flags.local || hasHosting(flags) ? withHosting(saved, flags) : saved;
  return { ...settings, port: flags.port ?? settings.port, appUrl: flags.appUrl ?? settings.appUrl };
}

/** To change how phones are reached, a start on a terminal takes over from the service until it ends. */
async function claimForTerminal(home: Home, flags: Flags): Promise<() => void> {
  try {
    return claimHome(home);
  } catch (error) {
    if (!isInteractive() || !hasService() || !(flags.guide || flags.local || hasHosting(flags))) throw error;
    return takeOverFromService(() => claimHome(home));
  }
}

async function run(flags: Flags, context: StartContext): Promise<void> {
  const { home, signal, defer } = context;
  defer(await claimForTerminal(home, flags));
  let settings = withFlags(readSettings(home), flags);
  const isGuided = isInteractive() && (flags.guide ?? !settings.guided);
  if (isGuided && !flags.local && !hasHosting(flags.guide ? flags : settings)) {
    // Loaded on demand, since a module stays in memory for as long as the daemon runs.
    const { chooseHosting } = await import("./choose-hosting.ts");
    settings = await chooseHosting(home, settings, signal);
  }
  const key = process.env.SAYSO_RELAY_KEY?.trim();
  if (settings.relay && key) settings = { ...settings, relayKey: key };
  if (!settings.relay) settings.embeddedKey = readOperatorKey() ?? settings.embeddedKey ?? newOperatorKey();

  const appUrl = await serve(settings, context);
  say(appUrl ? `Sayso is running. The app is at ${appUrl}` : "Sayso is running, but no device can reach it.");
  if (flags.relay && !settings.appUrl) {
    say("Whoever serves the app can answer as your device. If that relay is not yours, add --app-url.");
  }

  if (appUrl && flags.guide !== false) {
    const unconfirmed = (await callDaemon("devices", {})).filter((device) => device.unconfirmed);
    if (unconfirmed.length > 0 && isInteractive()) await askWhichToKeep(unconfirmed);
    const guide = isGuided ? (await import("./guide.ts")).runGuide : (await import("./first-device.ts")).offerPairing;
    await guide(home, signal).catch((error) => signal.aborted || say(messageOf(error)));
  }
  if (isInteractive() && !signal.aborted)
    say(`\nSayso keeps running here. Ctrl+C ${hasService() ? "hands it over to the service" : "stops it"}.`);
  if (!signal.aborted) await once(signal, "abort");
}

export function start(flags: Flags): Promise<void> {
  return interruptible(async (interrupted) => {
    const ended = new AbortController();
    const closers: (() => unknown)[] = [];
    const signal = AbortSignal.any([interrupted, ended.signal]);
    try {
      await run(flags, { home: findHome(), log: say, signal, defer: (close) => closers.unshift(close) });
    } finally {
      ended.abort();
      for (const close of closers) await close();
    }
  });
}
