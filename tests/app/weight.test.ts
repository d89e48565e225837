import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { openBrowser } from "../support/browser.ts";
import { startDesktop } from "../support/desktop.ts";
import { pairPhone } from "../support/phone.ts";
import { until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

test("under 60 kB gzipped, all from the app's own origin, is enough to show a command and send its Allow", async () => {
  const sandbox = scratch();
  const desktop = await startDesktop(sandbox);
  const phone = await openBrowser(sandbox, { serviceWorkers: "block" });
  await phone.pair(desktop);
  const asking = desktop.ask("make all");
  await phone.shows("make all");

  const page = await phone.context.newPage();
  await page.route(/\/assets\/(?!index-|rolldown-runtime-|frames-|sessions-)/, (route) => route.abort());
  const responses = [];
  page.on("response", (response) => responses.push(response));
  await page.goto(phone.page.url());
  await page.getByRole("button", { name: "Allow once" }).click();
  await asking.resume();
  const code = responses.filter((response) => /^(document|script|stylesheet)$/.test(response.request().resourceType()));
  const sizes = await Promise.all(code.map(async (response) => gzipSync(await response.body()).length));
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(60_000);
  expect(responses.filter((response) => !response.url().startsWith(desktop.url))).toEqual([]);
});

test("a card whose push was lost shows with no socket, and with no script but those that open and draw it", async () => {
  const sandbox = scratch();
  const desktop = await startDesktop(sandbox);
  const phone = await openBrowser(sandbox, { serviceWorkers: "block" });
  await phone.pair(desktop);
  const first = desktop.ask("make first");
  await phone.shows("Run a command");
  const address = phone.page.url();
  await phone.page.goto("about:blank");
  await first.settle({ type: "desk" });
  desktop.ask("make unpushed");
  const { number } = await until(async () => (await desktop.client.call("inbox", {}))[0]);
  // Another device's copy shows that the desktop has put this card in its mailboxes.
  await (await pairPhone(desktop)).card("make unpushed");

  await phone.page.route(/\/assets\/(?!index-|rolldown-runtime-|frames-)/, (route) => route.abort());
  await phone.page.goto(address.replace(/\d+$/, number));
  await phone.shows("make unpushed");
  await phone.button("Allow once").waitFor();
});
