import type { Home } from "../../../shared/home.ts";
import { messageOf } from "../../../shared/text.ts";
import { Client } from "../../client/client.ts";
import { saveSettings } from "../../daemon/settings.ts";
import { attach, loadAgents, offerAsking, offerPlanReturns } from "../agents.ts";
import { Cancelled } from "../exit.ts";
import { say, withSpinner } from "../terminal/output.ts";
import { confirm } from "../terminal/prompts.ts";
import { needsDevice, offerCommand, pairAndSendTestCard } from "./first-device.ts";

/** A step that fails says why, and may be tried again or left. */
async function offerStep(question: string, step: () => Promise<unknown>, signal: AbortSignal): Promise<boolean> {
  for (let asked = question; await confirm(asked, true, signal); asked = "Try again?") {
    try {
      await step();
      return true;
    } catch (error) {
      if (error instanceof Cancelled) throw error;
      say(messageOf(error));
    }
  }
  return false;
}

async function offerAgents(home: Home, signal: AbortSignal): Promise<void> {
  const look = (await loadAgents()).map(async ({ name, agent }) => {
    const version = await agent.version().catch(() => undefined);
    return version ? [{ name, agent, version }] : [];
  });
  const found = (await withSpinner("Looking for agents", Promise.all(look))).flat();
  if (found.length === 0) say("\nNo agent was found on the PATH. When you have one, see: sayso attach --help");
  for (const { name, agent, version } of found) {
    if (await agent.isAttached(home).catch(() => false)) continue;
    const question = `Attach ${agent.title} ${version}? To undo it: sayso detach ${name}`;
    if (!(await offerStep(question, () => attach(home, agent), signal))) continue;
    await offerPlanReturns(home, agent, signal);
    await offerAsking(agent, signal);
  }
}

/** The steps of the first start that need a running daemon. */
export async function runGuide(home: Home, signal: AbortSignal): Promise<void> {
  const client = new Client(home);
  if (await needsDevice(client))
    await offerStep("Pair a device now?", () => pairAndSendTestCard(client, signal), signal);
  await offerAgents(home, signal);
  saveSettings(home, { guided: true });
  await offerCommand();
  say("\nTo start Sayso at each login, run: sayso service install\nFor these steps again, run: sayso start --guide");
}
