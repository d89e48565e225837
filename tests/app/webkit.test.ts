import { expect, test } from "vitest";
import { invite } from "../support/browser.ts";
import { startDesktop } from "../support/desktop.ts";
import { scratch } from "../support/scratch.ts";
import { openWebKit } from "../support/webkit.ts";
import * as requests from "./requests.ts";

test("WebKit pairs, keeps its keys through a reload, allows a command and approves a plan", async () => {
  const sandbox = scratch();
  const desktop = await startDesktop(sandbox);
  const webkit = await openWebKit(sandbox);
  const { url, confirm } = await invite(sandbox);
  await webkit.open(url);
  await webkit.tap("Pair");
  expect((await confirm((await webkit.text("//output")).replace(/\D/g, ""))).code).toBe(0);
  await webkit.text('//h1[.="Nothing waiting"]');
  await webkit.reload();

  const running = sandbox.start(["run", "--", "node", "-p", "6 * 7"]);
  await webkit.tap("Allow once");
  expect(await running.exited).toMatchObject({ code: 0, stdout: "42\n" });
  await webkit.text('//*[.="Resumed"]');

  const plan = desktop.ask({ kind: "plan", plan: requests.plan });
  await webkit.tap("Approve");
  expect(await plan.resume()).toMatchObject({ kind: "approve", plan: requests.plan });
});
