import { readFileSync } from "node:fs";
import sharp from "sharp";
import { expect, test } from "vitest";
import { openBrowser } from "../../support/browser.ts";
import { until } from "../../support/sandbox.ts";
import { scriptedRun } from "../../support/scripted-run.ts";
import { goTo, sharedPair } from "../paired.ts";
import { allOrders, obey, prompt, turnEnd } from "./samples.ts";
import { linesOf, openNewRun, openRun } from "./screen.ts";

const shared = sharedPair();

const field = (phone = shared.phone) => phone.page.getByRole("textbox", { name: "Message" });
const bubbles = () => expect.poll(() => linesOf(shared.phone.page, ".bubble"));
const settle = (id, result) => shared.desktop.client.call("order/settle", { id, result });

async function send(text, phone = shared.phone) {
  await field(phone).fill(text);
  await phone.tap("Send");
  await expect.poll(() => field(phone).inputValue()).toBe("");
}

async function offeredInMore(phone = shared.phone) {
  await phone.tap("More");
  const names = await linesOf(phone.page, "dialog .button");
  await phone.tap("Close");
  return names.slice(1);
}

test("a message says only what is known of it, can be taken back while queued, and is never lost", async () => {
  const { phone } = shared;
  const scripted = await openNewRun(shared);
  await send("Wrong idea");
  await bubbles().toEqual(["Wrong idea Queued Take back"]);
  await phone.tap("Take back");
  await bubbles().toEqual(["Wrong idea Taken back Edit Dismiss"]);
  await phone.tap("Dismiss");

  await field().fill("/clear the table");
  await phone.shows("A slash command runs only at the desk.");
  await send("!ls\n  and <b>more</b>");
  const first = await scripted.nextOrder();
  expect(first.order).toEqual({ type: "message", text: "!ls\n  and <b>more</b>", photos: [] });
  await bubbles().toEqual(["!ls and <b>more</b> Sent to the agent"]);
  await settle(first.id, { state: "refused", reason: "It is busy." });
  await bubbles().toEqual(["!ls and <b>more</b> Refused. It is busy. Edit Dismiss"]);
  await goTo(phone, "Runs");
  await goTo(phone, "Your message was refused");
  await phone.tap("Edit");
  await phone.shows("A shell command runs only at the desk.");
  await phone.tap("Send");
  const second = await scripted.nextOrder("test", first.id);
  expect(second.order).toEqual(first.order);
  await settle(second.id, { state: "delivered" });
  await scripted.steps(prompt(second.order.text, { order: second.id }));
  await phone.page.locator("[data-row] .bubble").waitFor();
  await bubbles().toEqual(["!ls and <b>more</b> Delivered"]);
});

test("each run keeps its own draft through a reload, and hands it to the session that replaces it", async () => {
  const { phone, desktop } = shared;
  const first = await openNewRun(shared);
  await field().fill("For the first");
  await openNewRun(shared);
  expect(await field().inputValue()).toBe("");
  await field().fill("For the second");
  await openRun(phone, first.run.asked);
  await phone.page.reload();
  await expect.poll(() => field().inputValue()).toBe("For the first");

  await scriptedRun(desktop, { title: "After clearing", orders: allOrders, continues: first.run.id }).report();
  await phone.page.getByRole("heading", { name: "After clearing" }).waitFor();
  await expect.poll(() => field().inputValue()).toBe("For the first");
  await openRun(phone, first.run.asked);
  await phone.shows("A new session took its place.");
  expect(await field().count()).toBe(0);
});

test("Stop says Stopping until the turn ends, and More offers only what the run takes", async () => {
  const { phone, desktop } = shared;
  const scripted = await openNewRun(shared, { orders: [...allOrders, "dismiss"] });
  expect(await offeredInMore()).toEqual(["Switch to plan", "Mute this run"]);
  await phone.tap("Stop");
  const { id, order } = await scripted.nextOrder("obey");
  expect(order).toEqual({ type: "stop" });
  await settle(id, { state: "delivered" });
  await expect.poll(() => linesOf(phone.page, ".run-facts .pill")).toEqual(["Stopping"]);
  await scripted.steps(turnEnd("stopped"));
  await expect.poll(() => linesOf(phone.page, ".run-facts .pill")).toEqual(["Stopped"]);
  expect(await phone.page.getByRole("button", { name: /^Stop/ }).count()).toBe(0);
  expect(await offeredInMore()).toEqual(["Switch to plan", "Compact", "No reply", "Fresh context", "Mute this run"]);

  const got = obey(desktop, scripted);
  for (const taps of [["Compact"], ["No reply"], ["Fresh context", "Fresh context"], ["Switch to plan"]]) {
    for (const name of ["More", ...taps]) await phone.tap(name);
    await bubbles().toContain(`${taps[0]} Delivered`);
  }
  expect(got.map(({ type }) => type)).toEqual(["compact", "dismiss", "freshContext", "plan"]);
  await phone.shows("Mode: plan");
  for (const name of ["More", "Mute this run"]) await phone.tap(name);
  await phone.shows("Muted");

  await openNewRun(shared, { control: { type: "attached", mode: "bypassPermissions" } });
  await phone.shows("In bypass mode, you can send messages only at the desk.");
  expect(await field().count()).toBe(0);
});

test("a 12-megapixel photo arrives small, upright and with no metadata, four at most", async () => {
  const { phone, desktop } = shared;
  const got = obey(desktop, await openNewRun(shared));
  // The sensor's left side is red. The tag says that the camera was turned, so that side is the picture's top.
  const noise = { type: "gaussian", mean: 128, sigma: 60 };
  const red = { create: { width: 1000, height: 3000, channels: 3, background: "red" } };
  const grain = { create: { width: 500, height: 500, channels: 3, background: "grey", noise } };
  const buffer = await sharp({ create: { width: 4000, height: 3000, channels: 3, background: "grey" } })
    .composite([
      { input: grain, tile: true },
      { input: red, left: 0, top: 0 },
    ])
    .withMetadata({ orientation: 6 })
    .withExif({ IFD0: { Make: "SecretCam" }, IFD3: { GPSLatitudeRef: "N", GPSLatitude: "51/1 30/1 3230/100" } })
    .jpeg()
    .toBuffer();
  expect(await sharp(buffer).metadata()).toMatchObject({ orientation: 6, exif: expect.anything() });
  expect(buffer.includes("SecretCam")).toBe(true);

  const pick = (...files) => phone.page.locator("input[type=file]").setInputFiles(files);
  await pick({ name: "notes.jpg", mimeType: "image/jpeg", buffer: Buffer.from("not a picture") });
  await phone.shows("This browser cannot read notes.jpg as a picture.");
  await pick(...Array(5).fill({ name: "photo.jpg", mimeType: "image/jpeg", buffer }));
  await phone.shows("A message can have 4 photos at most");
  await send("x".repeat(256 * 1024));
  const { photos } = await until(() => got[0]);
  expect(photos).toHaveLength(4);

  const photo = readFileSync(photos[0]);
  const { width, height, exif, xmp, orientation } = await sharp(photo).metadata();
  expect({ exif, xmp, orientation }).toEqual({});
  expect(photo.includes("SecretCam")).toBe(false);
  expect(height).toBeLessThanOrEqual(1568);
  expect(width / height).toBeCloseTo(3 / 4);
  const [redness, greenness] = await sharp(photo)
    .extract({ left: width - 20, top: 20, width: 1, height: 1 })
    .raw()
    .toBuffer();
  expect(redness - greenness).toBeGreaterThan(200);
  await phone.shows("4 photos · Delivered");
});

test("a view device is offered no order, and a passkey device needs its passkey for a message but not for Stop", async () => {
  const { desktop, sandbox } = shared;
  const viewer = await openBrowser(sandbox);
  await viewer.pair(desktop, { name: "Viewer", words: ["--may", "view"] });
  const scripted = await openNewRun({ desktop, phone: viewer });
  await viewer.shows("This device can only view.");
  expect(await viewer.page.locator(".composer :is(button, textarea)").count()).toBe(0);
  expect(await offeredInMore(viewer)).toEqual(["Mute this run"]);
  await viewer.close();

  const phone = await openBrowser(sandbox);
  const { cdp, authenticatorId } = await phone.addAuthenticator();
  await phone.pair(desktop, { name: "Locked", words: ["--passkey"] });
  const got = obey(desktop, scripted);
  await openRun(phone, scripted.run.asked);
  await send("With my face", phone);
  await phone.shows("Delivered");
  await cdp.send("WebAuthn.setUserVerified", { authenticatorId, isUserVerified: false });
  await field(phone).fill("Without it");
  await phone.tap("Send");
  await phone.page.getByRole("alert").waitFor();
  expect(await field(phone).inputValue()).toBe("Without it");
  await phone.tap("Stop");
  await phone.shows("Stopped from a device");
  expect(got.map(({ type, text }) => text ?? type)).toEqual(["With my face", "stop"]);
  await phone.close();
});

test("New task says what to do when no folder is offered", async () => {
  const { phone } = shared;
  await goTo(phone, "Runs");
  await goTo(phone, "New task");
  await phone.shows("sayso folders add .");
  expect(await field().count()).toBe(0);
});
