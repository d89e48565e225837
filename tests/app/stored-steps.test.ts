import { expect, test } from "vitest";
import { command } from "../support/scripted-run.ts";
import { goTo, sharedPair, storedText } from "./paired.ts";
import { openNewRun } from "./runs/screen.ts";

const shared = sharedPair();

test("a run's steps open with no connection, and leave the device when the desktop forgets the run", async () => {
  const { desktop, phone } = shared;
  const scripted = await openNewRun(shared);
  await scripted.steps(command("make first"), command("make second"));
  await phone.page.locator("[data-row]", { hasText: "make second" }).waitFor();
  const address = phone.page.url();
  await goTo(phone, "Runs");
  await expect.poll(() => storedText(phone.page)).toContain("make first");

  const offline = await phone.page.context().newPage();
  await offline.routeWebSocket(/./, (socket) => socket.close());
  await offline.goto(address);
  await offline.locator("[data-row]", { hasText: "make first" }).waitFor();
  await offline.close();

  await scripted.end();
  await desktop.client.call("log/clear", {});
  await expect.poll(() => storedText(phone.page), { timeout: 20_000 }).not.toContain("make first");
});
