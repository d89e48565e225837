import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { afterAll, beforeAll, expect, test } from "vitest";
import { linesOf, openRun } from "../../app/runs/screen.ts";
import { openBrowser } from "../../support/browser.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { startTerminal } from "../../support/terminal.ts";
import { cameraPhoto } from "../app-scenario.ts";
import { startSayso } from "../sayso.ts";
import { installCodex } from "./launch.ts";
import { escalate, exec } from "./model.ts";

const sandbox = new Sandbox();
let sayso;
let codex;
let browser;

beforeAll(async () => {
  sayso = await startSayso(sandbox);
  codex = await installCodex(sandbox);
  await sandbox.sayso(["attach", "codex"]);
  browser = await openBrowser(sandbox);
  await browser.pair(sayso.desktop, { name: "Chromium" });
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

test("in Chromium, a task is started, allowed, read, sent a photo, and picked up at the desk", async () => {
  const { page, appUrl } = browser;
  const task = "Mend the fence";
  codex.model.script(task, exec("echo broken; exit 3"), escalate("touch fence.txt"), "The fence stands.");
  await sandbox.sayso(["folders", "add", sandbox.project, "--agent", "codex"]);
  await page.goto(`${appUrl}#/runs`);
  await page.getByText("New task").first().click();
  await page.getByRole("textbox", { name: "Message" }).fill(task);
  await browser.tap("Start");
  await sayso.card("command");
  await page.goto(appUrl);
  await browser.tap("Allow once");
  const run = await sayso.run(({ title, state }) => title === task && state === "finished");
  expect(existsSync(join(sandbox.project, "fence.txt"))).toBe(true);

  await openRun(browser, task);
  await expect
    .poll(async () => (await linesOf(page, "[data-row]")).join("\n"))
    .toMatch(/Mend the fence.*echo broken; exit 3.*touch fence\.txt.*The fence stands\./s);

  const buffer = await cameraPhoto();
  await page.locator("input[type=file]").setInputFiles({ name: "fence.jpg", mimeType: "image/jpeg", buffer });
  await page.locator(".composer img").waitFor();
  await page.getByRole("textbox", { name: "Message" }).fill("Paint it this colour");
  await browser.tap("Send");
  await expect.poll(codex.model.userTexts).toContainEqual(expect.stringContaining("Paint it this colour"));
  const photo = await sharp(Buffer.from(codex.model.images()[0], "base64")).metadata();
  expect(photo.exif).toBeUndefined();
  expect(photo.width / photo.height).toBeCloseTo(4 / 3, 1);

  const terminal = await startTerminal(sandbox, "sh", ["-c", run.pickUp]);
  await terminal.shows("Paint it this colour", 60_000);
  expect(browser.errors).toEqual([]);
}, 120_000);
