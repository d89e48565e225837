import { randomUUID } from "node:crypto";
import { scriptedRun } from "../../support/scripted-run.ts";
import { allOrders } from "./samples.ts";

/** Opens a run as a person does, from the list. */
export async function openRun({ page, appUrl }, title) {
  await page.goto(`${appUrl}#/runs`);
  await page.getByRole("link", { name: title }).first().click();
  await page.getByRole("heading", { name: title }).waitFor();
}

/** A working run that takes every order, open on the phone. */
export async function openNewRun({ desktop, phone }, changes) {
  const scripted = scriptedRun(desktop, { asked: `Task ${randomUUID()}`, orders: allOrders, ...changes });
  await scripted.report({ working: true });
  await openRun(phone, scripted.run.asked);
  return scripted;
}

/** The text of each element that fits, on one line. */
export async function linesOf(page, selector) {
  return (await page.locator(selector).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());
}
