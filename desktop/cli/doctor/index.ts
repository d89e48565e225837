import type { Finding } from "../../agents/agent.ts";
import { Client } from "../../client/client.ts";
import { findHome } from "../../client/home.ts";
import { loadAgents } from "../agents.ts";
import { PATIENCE_MS } from "../web.ts";
import { examineApp } from "./app.ts";
import { examineAgent, examineDaemon, examineDevices } from "./findings.ts";
import { examineRelay } from "./relay.ts";

export async function diagnose(): Promise<Finding[]> {
  const home = findHome();
  const client = new Client(home);
  const patience = AbortSignal.timeout(PATIENCE_MS);
  const status = await client.call("status", {}, patience).catch(() => undefined);
  const stuck: Finding = {
    ok: false,
    text: "Sayso is running, but does not answer.",
    fix: "If you suspended it with Ctrl+Z, run `fg` in its terminal. Otherwise end it, and start it again.",
  };
  const findings = await Promise.all([
    !status && patience.aborted ? [stuck] : examineDaemon(home, status),
    ...(status ? [examineRelay(status, client), examineApp(status), examineDevices(status)] : []),
    ...(await loadAgents()).map(({ name, agent }) => examineAgent(home, name, agent)),
  ]);
  return findings.flat();
}
