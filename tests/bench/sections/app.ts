import { join } from "node:path";
import { write } from "../../app/requests.ts";
import { withdraw } from "../../push/subscriber.ts";
import { openBrowser } from "../../support/browser.ts";
import { until } from "../../support/sandbox.ts";
import { LAST_WORDS, sourceLines, startLoaded } from "../load.ts";
import { format } from "../report.ts";
import { allowButton, openTab, timeOnScreen } from "../tab.ts";
import { compareSizes } from "../wide/compare.ts";

/** A loaded desktop, and a paired browser that has stored its cards and the last steps of its long run. */
async function startBrowsing(sandbox, size) {
  const stage = await startLoaded(sandbox, { ...size, devices: 1 });
  stage.phone.close();
  const browser = await openBrowser(sandbox);
  await browser.pair(stage.desktop);
  await browser.cached();
  await browser.page.goto(`${browser.appUrl}#/inbox`);
  await browser.shows(`${format(size.cards)} waiting`);
  await browser.page.goto(`${browser.appUrl}#/runs`);
  const link = await browser.page.getByRole("link", { name: /^Task 1\b/ }).getAttribute("href");
  const [, linkId] = /^#\/runs\/([^/]+)/.exec(link);
  const runFragment = `#/runs/${linkId}/${encodeURIComponent(stage.runs[0].id)}`;
  await browser.page.goto(browser.appUrl + runFragment);
  await browser.shows(LAST_WORDS);
  await browser.page.goto("about:blank");
  return { ...stage, browser, linkId, runFragment };
}

/** Opens a screen in a new tab. Gives the time to its mark, or else the time that `then` gives. */
async function open({ browser }, fragment, mark, then) {
  const { page, times } = await openTab(browser.context, browser.appUrl + fragment, mark);
  const ms = then ? await then(page) : times[0].ms;
  await page.close();
  return ms;
}

/** Playwright's own click would add its checks to the time. */
const tap = (page, selector, text) =>
  page.evaluate(
    `[...document.querySelectorAll("${selector}")].find((each) => each.textContent.includes("${text}")).click()`,
  );

const lastWords = { selector: "p", text: `^${LAST_WORDS}$` };
const showChanges = (page) =>
  timeOnScreen(page, { selector: "summary", text: "file-0\\.ts" }, () => tap(page, "button, [role=tab]", "Changes"));

const screens = {
  "App: the inbox": (stage) =>
    open(stage, "#/inbox", { selector: "h1", text: `^${format(stage.size.cards)} waiting$` }),
  "App: the Runs list": (stage) => open(stage, "#/runs", { selector: "a", text: "^Task \\d" }),
  "App: a long run": (stage) => open(stage, stage.runFragment, lastWords),
  "App: Changes": (stage) => open(stage, stage.runFragment, lastWords, showChanges),
  "App: one file's diff": (stage) =>
    open(stage, stage.runFragment, lastWords, async (page) => {
      await showChanges(page);
      return timeOnScreen(page, { selector: ".diff", text: "const" }, () => tap(page, "summary", "file-0.ts"));
    }),
  "App: a search of History": (stage) =>
    open(stage, "#/history", { selector: "summary", text: "^make old-" }, (page) => {
      const text = `old-${stage.size.history - 1}`;
      return timeOnScreen(page, { selector: "summary", text }, () => page.getByLabel("Search").fill(text));
    }),
  async "App: an edit's card"(stage) {
    const { desktop, sandbox, size, linkId } = stage;
    const asking = desktop.ask(write(join(sandbox.project, "values.ts"), sourceLines(size.diffLines)), stage.runs[1]);
    const isEdit = ({ body }) => body.kind === "edit";
    const card = await until(async () => (await desktop.client.call("inbox", {})).find(isEdit), "the edit's card");
    const ms = await open(stage, `#/card/${linkId}/${card.number}`, allowButton);
    await withdraw(asking);
    return ms;
  },
};

export const measure = (report, { quick }) => compareSizes(report, quick ? 1 : 3, screens, startBrowsing);
