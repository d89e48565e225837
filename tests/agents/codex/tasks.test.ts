import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Sandbox } from "../../support/sandbox.ts";
import { startTerminal } from "../../support/terminal.ts";
import { cameraPhoto } from "../app.ts";
import { startSayso } from "../sayso.ts";
import { installCodex } from "./launch.ts";

const sandbox = new Sandbox();
let sayso;
let codex;

beforeAll(async () => {
  sayso = await startSayso(sandbox);
  codex = await installCodex(sandbox);
  await sandbox.sayso(["attach", "codex"]);
}, 120_000);
afterAll(() => sandbox.close());

/** Offers a folder for one task from the scripted phone, and gives the order's last status. */
async function startIn(folder, mode, text) {
  await sandbox.sayso(["folders", "add", folder, "--agent", "codex", "--mode", mode]);
  const isIt = (offer) => offer.mode === mode && folder.endsWith(offer.path.slice(1));
  const { id } = await sayso.phone.until(() => sayso.phone.link.desktop.folders?.find(isIt));
  const status = await sayso.phone.orderStatus(await sayso.phone.startTask(id, { type: "message", text }));
  await sandbox.sayso(["folders", "remove", folder]);
  return status;
}

test("a new task says what to do while Codex's server is down, and in a folder that Codex does not trust", async () => {
  expect((await startIn(sandbox.project, "default", "Too early.")).reason).toContain("start codex once");
  const desk = await codex.open();
  await desk.terminal.close();
  const strange = join(sandbox.home, "strange");
  mkdirSync(strange);
  expect((await startIn(strange, "default", "Not here.")).reason).toContain("does not trust");
}, 120_000);

test.each([
  ["plan", "plan, read-only, on-request"],
  ["acceptEdits", "workspace-write, on-request"],
])("a new task in %s mode has Codex's settings for it", async (mode, label) => {
  const { session } = await startIn(sandbox.project, mode, `Begin in ${mode}.`);
  await expect.poll(() => sayso.run(session)).toMatchObject({ state: "finished", mode: label });
});

test("a finished task takes a photo, and is picked up at the desk", async () => {
  const { session } = await startIn(sandbox.project, "default", "Fix the fence");
  const run = await sayso.run(({ id, state }) => id === session && state === "finished");
  const photos = [(await cameraPhoto()).buffer.toString("base64url")];
  const sent = await sayso.order(session, { type: "message", text: "Paint it this colour", photos });
  expect(await sent.ended).toMatchObject({ state: "delivered" });
  await expect.poll(codex.model.images).toHaveLength(1);
  const terminal = await startTerminal(sandbox, "sh", ["-c", run.pickUp]);
  await terminal.shows("Paint it this colour", 60_000);
});
