import sharp from "sharp";
import { expect } from "vitest";
import { linesOf } from "../app/runs/screen.ts";
import { openBrowser } from "../support/browser.ts";

/** A photo as a 12-megapixel camera saves it, with the place where it was taken. */
export async function cameraPhoto() {
  const create = { width: 4000, height: 3000, channels: 3, background: "teal" };
  const located = { IFD3: { GPSLatitudeRef: "N", GPSLatitude: "51/1 30/1 0/1" } };
  const buffer = await sharp({ create }).withExif(located).jpeg().toBuffer();
  return { name: "photo.jpg", mimeType: "image/jpeg", buffer };
}

/** The app in Chromium, paired under that name, with what a person does there to steer a real agent. */
export async function openApp(sandbox, sayso) {
  const browser = await openBrowser(sandbox, { reducedMotion: "reduce" });
  await browser.pair(sayso.desktop, { name: "Chromium" });
  const { page, appUrl } = browser;
  const field = page.getByRole("textbox", { name: "Message" });

  /** Waits until the newest message or order with this text is past the queue. Gives a wait for its delivery. */
  async function sent(text) {
    // If it was refused, the failure shows the reason.
    const status = async () => (await page.locator(".bubble", { hasText: text }).allInnerTexts()).at(-1);
    await expect.poll(status).toMatch(/Sent to the agent|Delivered/);
    return () => expect.poll(status).toContain("Delivered");
  }

  const app = {
    browser,
    page,

    /** Opens a run from the list, unless it is open. */
    async open(run) {
      const ending = `/${encodeURIComponent(run)}`;
      if (page.url().endsWith(ending)) return;
      await page.goto(`${appUrl}#/runs`);
      await page.locator(`a[href$="${ending}"]`).first().click();
      await page.getByRole("tab", { name: "Activity" }).waitFor();
    },

    async send(text, photo) {
      if (photo) {
        await page.locator("input[type=file]").setInputFiles(photo);
        await page.getByRole("button", { name: "Remove photo 1" }).waitFor();
      }
      await field.fill(text);
      await browser.tap("Send");
      return sent(text);
    },

    async stop() {
      await browser.tap("Stop");
      return sent(/^Stop/);
    },

    async switchToPlan() {
      await browser.tap("More");
      await browser.tap("Switch to plan");
      return sent(/^Switch to plan/);
    },

    /** Starts a task in a new worktree of the one offered folder. The app then opens its run. */
    async startTask(text) {
      await page.goto(`${appUrl}#/runs`);
      await page.getByText("New task").first().click();
      await page.getByLabel("In a new worktree").check();
      await field.fill(text);
      await browser.tap("Start");
    },

    /** Allows a card of the open run, and goes back to the run. */
    async allow(card) {
      const runUrl = page.url();
      await page.getByRole("link", { name: `${card.line} Answer` }).click();
      await browser.tap("Allow once");
      expect(await sayso.phone.outcome(card)).toMatchObject({ action: "allowed", device: { name: "Chromium" } });
      await page.goto(runUrl);
    },

    /** Waits until the open run has rows that hold these texts, in this order. */
    showsRows: (...rows) =>
      expect.poll(async () => (await linesOf(page, "[data-row]")).join("\n")).toMatch(new RegExp(rows.join(".*"), "s")),
  };
  return app;
}
