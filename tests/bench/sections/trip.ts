import { randomUUID } from "node:crypto";
import { startSayso } from "../../agents/sayso.ts";
import { withFloor } from "../floors/trip.ts";
import { startScriptedAgent } from "../hapi/agent.ts";
import { startHub } from "../hapi/hub.ts";
import { byTurns, repeat, timed } from "../samples.ts";
import { inSandbox } from "../sandboxes.ts";
import { allowAll, gateCommand, openBuiltRun } from "../sayso.ts";

const BATCH = 100;

// Each of these gives `ask`, which raises a command and resolves when a scripted phone's Allow has come back.

async function withSayso(sandbox) {
  const { phone } = await startSayso(sandbox);
  allowAll(sandbox, phone);
  const run = await openBuiltRun(sandbox);
  return { ask: (command) => gateCommand(run, command) };
}

async function withHapi(sandbox, installed) {
  const hub = await startHub(sandbox, installed);
  await hub.approveAll();
  return { ask: await startScriptedAgent(sandbox, hub) };
}

export function measure(report, { hapi, quick }) {
  return inSandbox(async (sandbox) => {
    const subjects = {
      sayso: await withSayso(sandbox),
      hapi: hapi && (await withHapi(sandbox, hapi)),
      floor: await withFloor(sandbox),
    };
    const batch = ({ ask }) => repeat(BATCH, () => timed(() => ask(`make target-${randomUUID()}`)));
    await byTurns(quick ? 1 : 3, subjects, batch);
    const ms = await byTurns(quick ? 2 : 6, subjects, batch);
    report.other("A scripted request, answer and resume", "ms", ms);
  });
}
