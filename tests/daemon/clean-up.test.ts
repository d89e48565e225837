import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { findHome } from "../../desktop/client/home.ts";
import { createDaemon } from "../../desktop/daemon/daemon.ts";
import { Database } from "../../desktop/daemon/database.ts";
import { scratch } from "../support/scratch.ts";

test("keys are rotated even when the temporary folder, where old photos are deleted, is gone", async () => {
  const sandbox = scratch();
  const url = "http://127.0.0.1:1";
  const options = { home: findHome(sandbox.env.SAYSO_HOME), relay: { url, publicUrl: url }, appUrl: url, log() {} };
  const daemon = createDaemon(options, new Database(":memory:"), undefined, { identity: () => ({}) });
  sandbox.defer(() => daemon.close());
  const rotateKeys = vi.spyOn(daemon.links.devices, "rotateKeys");
  vi.stubEnv("TMPDIR", join(sandbox.folder, "gone"));
  await daemon.cleanUp();
  expect(rotateKeys).toHaveBeenCalled();
});
