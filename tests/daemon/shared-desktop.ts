import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, onTestFinished } from "vitest";
import { startDesktop } from "../support/desktop.ts";
import { pairPhone } from "../support/phone.ts";
import { Sandbox } from "../support/sandbox.ts";

/** Leaves the desktop with no run, card, device, grant, rule or history, and the project empty. */
async function clear({ client, home, sandbox }) {
  const { runs, waiting, devices } = await client.call("status", {});
  for (const { id } of [...runs, ...waiting.map(({ run }) => run)]) await client.call("run/end", { id });
  for (const { name } of devices) await client.call("devices/remove", { name, grants: false });
  for (const { id } of await client.call("grants", {})) await client.call("grants/remove", { id });
  await client.call("log/clear", {});
  const inProject = readdirSync(sandbox.project).map((name) => join(sandbox.project, name));
  for (const path of [home.config, ...inProject]) rmSync(path, { recursive: true, force: true });
}

/**
 * One daemon for those of a file's tests that do not restart it. Each test finds it cleared. `running()` gives the
 * desktop, and `pairedWithShared()` gives it with a new phone, as `paired()` does.
 */
export function sharedDesktop() {
  const sandbox = new Sandbox();
  afterAll(() => sandbox.close());
  let desktop;

  async function running() {
    desktop ??= await startDesktop(sandbox);
    // The phones and programs that a test starts end with that test.
    const endings = [];
    sandbox.defer = (ending) => endings.unshift(ending);
    onTestFinished(async () => {
      for (const ending of endings) await ending();
      await clear(desktop);
    });
    return desktop;
  }

  const pairedWithShared = async (pairing) => ({ sandbox, phone: await pairPhone(await running(), pairing), desktop });
  return { running, pairedWithShared };
}
