import type { Home } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import { Client } from "../../client/client.ts";
import { saveSettings } from "../../daemon/settings.ts";
import { attach, loadAgents, windowsProblem } from "../agents.ts";
import { Cancelled } from "../exit.ts";
import { canInstallService, hasService, installService } from "../service/index.ts";
import { heading, say, withSpinner } from "../terminal/output.ts";
import { confirm, pickSeveral } from "../terminal/prompts.ts";
import { describeCommandInstall, explainMissingCommand, hasCommand, installCommand } from "./command.ts";
import { needsDevice, pairAndSendTestCard } from "./first-device.ts";

/** One change to this machine. */
interface SetUpStep {
  label: string;
  run(): unknown;
}

async function agentSteps(home: Home): Promise<SetUpStep[]> {
  if (windowsProblem) {
    say(`\n${windowsProblem.text} ${windowsProblem.fix}`);
    return [];
  }
  const agents = await loadAgents();
  const versions = await Promise.all(agents.map(({ agent }) => agent.version().catch(() => undefined)));
  if (!versions.some(Boolean)) say("\nNo agent was found on the PATH. When you have one, see: sayso attach --help");
  const steps: SetUpStep[] = [];
  for (const [at, { name, agent }] of agents.entries()) {
    const { title, asking } = agent;
    if (!versions[at] || (await agent.isAttached(home).catch(() => false))) continue;
    steps.push({
      label: `Attach ${title} ${versions[at]} (to undo: sayso detach ${name})`,
      run: () => attach(home, agent),
    });
    // Settings that cannot be read count as not asking, so that the step says what is wrong with them.
    const isAsking = async (): Promise<boolean> => asking?.isOn() ?? true;
    if (!asking || (await isAsking().catch(() => false))) continue;
    const label = `Change ${title}'s settings so that it asks before commands, edits and fetches`;
    steps.push({ label, run: () => say(asking.turnOn()) });
  }
  return steps;
}

async function findSteps(home: Home): Promise<SetUpStep[]> {
  const steps = await agentSteps(home);
  if (process.platform !== "win32" && !(await hasCommand())) {
    steps.push({ label: describeCommandInstall(), run: installCommand });
  }
  if (canInstallService && !hasService()) {
    steps.push({ label: "Start Sayso at each login (to undo: sayso service remove)", run: () => installService(home) });
  }
  return steps;
}

/** One yes takes every step. After a no, the person picks those that they want. A step that fails stops no other. */
async function offerSetUp(home: Home, signal: AbortSignal): Promise<void> {
  const steps = await withSpinner("Looking for agents", findSteps(home));
  if (steps.length === 0) return;
  heading("To finish setting up, Sayso can:");
  for (const { label } of steps) say(`  - ${label}`);
  const items = steps.map((step) => ({ value: step, label: step.label }));
  const chosen = (await confirm("Do all of that?", true, signal))
    ? steps
    : await pickSeveral("Pick any that you want, with Space. Then press Enter.", items, { required: false, signal });
  for (const step of steps.filter((step) => chosen.includes(step))) {
    try {
      await step.run();
    } catch (error) {
      say(`Not done: ${step.label}\n${messageOf(error)}`);
    }
  }
  if (!chosen.some(({ run }) => run === installCommand)) await explainMissingCommand();
}

async function pairUntilDone(client: Client, signal: AbortSignal): Promise<void> {
  do {
    try {
      return await pairAndSendTestCard(client, signal);
    } catch (error) {
      if (error instanceof Cancelled) throw error;
      say(messageOf(error));
    }
  } while (await confirm("Try again?", true, signal));
}

/** The steps of the first start that need a running daemon. */
export async function runGuide(home: Home, signal: AbortSignal): Promise<void> {
  const client = new Client(home);
  if (await needsDevice(client)) await pairUntilDone(client, signal);
  await offerSetUp(home, signal);
  saveSettings(home, { guided: true });
  say("\nFor these steps again, run: sayso start --guide");
}
