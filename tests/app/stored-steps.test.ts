import { expect, test } from "vitest";
import { command } from "../support/scripted-run.ts";
import { goTo, sharedPair, storedText } from "./paired.ts";
import { openNewRun } from "./runs/screen.ts";

const shared = sharedPair();

test("a run's steps open with no connection, and they, its messages and its draft leave the device when the desktop forgets the run", async () => {
  const { desktop, phone } = shared;
  const scripted = await openNewRun(shared);
  await scripted.steps(command("make first"), command("make second"));
  await phone.page.locator("[data-row]", { hasText: "make second" }).waitFor();
  const field = phone.page.getByRole("textbox", { name: "Message" });
  await field.fill("a sent message");
  await phone.tap("Send");
  await desktop.client.call("order/settle", { id: (await scripted.nextOrder()).id, result: { state: "delivered" } });
  await phone.shows("Delivered");
  await field.fill("an unsent draft");
  const address = phone.page.url();
  await goTo(phone, "Runs");
  await expect.poll(() => storedText(phone.page)).toMatch(/^(?=.*make first)(?=.*a sent message)(?=.*an unsent draft)/);

  const offline = await phone.page.context().newPage();
  await offline.routeWebSocket(/./, (socket) => socket.close());
  await offline.goto(address);
  await offline.locator("[data-row]", { hasText: "make first" }).waitFor();
  await offline.close();

  await scripted.end();
  await desktop.client.call("log/clear", {});
  await expect
    .poll(() => storedText(phone.page), { timeout: 20_000 })
    .not.toMatch(/make first|a sent message|an unsent draft/);
});
