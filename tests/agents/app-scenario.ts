import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { expect } from "vitest";
import { linesOf, openRun } from "../app/runs/screen.ts";
import { openBrowser } from "../support/browser.ts";
import { type Driver, movesToSeePhoto } from "./driver.ts";

/** A photo as a 12-megapixel camera saves it, with the place where it was taken. */
export function cameraPhoto() {
  const create = { width: 4000, height: 3000, channels: 3, background: "teal" };
  const located = { IFD3: { GPSLatitudeRef: "N", GPSLatitude: "51/1 30/1 0/1" } };
  return sharp({ create }).withExif(located).jpeg().toBuffer();
}

/** Gives an idle run a task with a photo, allows its calls and reads its work, all in Chromium. */
export async function workFromTheApp(driver: Driver, { sandbox, sayso, session: { steering } }, title) {
  execFileSync("git", ["init", "--quiet"], { cwd: sandbox.project, env: sandbox.env });
  const path = join(sandbox.project, "half.js");
  writeFileSync(path, "// Halves.\nexports.half = (n) => n * 2;\n");
  writeFileSync(join(sandbox.project, "half.test.js"), `require("assert").equal(require("./half.js").half(4), 2);\n`);
  const task = "Fix the half, as in the photo.";
  const runTests = { kind: "command", command: "node --test half.test.js" };
  const edit = { kind: "edit", path, old: "exports.half = (n) => n * 2;", new: "exports.half = (n) => n / 2;" };
  const moves = [{ kind: "read", path }, runTests, edit, runTests, { kind: "turn", message: "The half is fixed." }];
  steering.script(task, ...movesToSeePhoto(driver, steering), ...moves);

  const browser = await openBrowser(sandbox);
  const { page } = browser;
  await browser.pair(sayso.desktop, { name: "Chromium" });
  await openRun(browser, title);
  const runUrl = page.url();
  const photo = { name: "half.jpg", mimeType: "image/jpeg", buffer: await cameraPhoto() };
  await page.locator("input[type=file]").setInputFiles(photo);
  await page.locator(".composer img").waitFor();
  await page.getByRole("textbox", { name: "Message" }).fill(task);
  await browser.tap("Send");

  for (const kind of ["command", "edit", "command"]) {
    const card = await sayso.card(kind);
    await page.getByRole("link", { name: `${card.line} Answer` }).click();
    await browser.tap("Allow once");
    expect(await sayso.phone.outcome(card)).toMatchObject({ action: "allowed", device: { name: "Chromium" } });
    await page.goto(runUrl);
  }

  const [failed, passed] = driver.runs.hidesResults ? ["", ""] : ["✗ ", "✓ "];
  const rows = [task, `${failed}${runTests.command}`, "half.js", `${passed}${runTests.command}`, "The half is fixed."];
  await expect
    .poll(async () => (await linesOf(page, "[data-row]")).join("\n"))
    .toMatch(new RegExp(rows.join(".*"), "s"));
  if (!driver.runs.hidesResults) await browser.shows("Tests passed");
  await page.getByText(/^Changes/).click();
  await page.locator(".panel.file").getByText("half.test.js").waitFor();

  const seen = await sharp(Buffer.from(steering.images().at(-1), "base64")).metadata();
  expect(seen.exif).toBeUndefined();
  expect(seen.width / seen.height).toBeCloseTo(4 / 3, 1);
  expect(browser.errors).toEqual([]);
  await browser.close();
}
