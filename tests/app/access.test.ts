import axe from "axe-core";
import { expect, test } from "vitest";
import { screens } from "../support/browser.ts";
import { scratch } from "../support/scratch.ts";
import { tour } from "./tour.ts";

const TOUR_MS = 400_000;

async function violations(page) {
  // Evaluated, since the Content-Security-Policy lets no script be added.
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  const found = [];
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    // The themes differ in nothing but colour, so the other rules run once.
    const runOnly = colorScheme === "dark" ? ["color-contrast", "link-in-text-block"] : undefined;
    const options = { runOnly, preload: false, selectors: false, resultTypes: ["violations"] };
    const violations = await page.evaluate(async (options) => (await window.axe.run(options)).violations, options);
    found.push(...violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${colorScheme}, ${id}: ${html}`)));
  }
  return found;
}

const smallTargets = (page) =>
  page.$$eval("a, button, summary, textarea, .option, .field > input", (targets) =>
    targets
      .filter((target) => target.checkVisibility() && Math.min(target.offsetWidth, target.offsetHeight) < 44)
      .map((target) => `under 44 px: ${target.outerHTML}`),
  );

/** What is wider than its box at 320 px, with text at its usual size and at twice that. */
async function overflows(page) {
  const before = page.viewportSize();
  await page.setViewportSize({ width: 320, height: 640 });
  const found = await page.evaluate(() =>
    ["200%", ""].flatMap((size) => {
      document.documentElement.style.fontSize = size;
      return [
        ...document.querySelectorAll(
          "html, body, .scroll, .footer, .tabs, .panel, .button, .composer, .run-head, .run-row, .step, .bubble, dialog",
        ),
      ]
        .filter((box) => box.scrollWidth > box.clientWidth)
        .map((box) => `too wide at ${size || "100%"}: ${box.outerHTML.slice(0, 120)}`);
    }),
  );
  await page.setViewportSize(before);
  return found;
}

/** Looks at the same screen at a tablet's size, where a list stands beside it. */
async function violationsOnTablet(page) {
  const address = page.url();
  await page.setViewportSize(screens.tablet.viewport);
  await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
  await page.getByText("Loading…").first().waitFor({ state: "detached" });
  const found = await violations(page);
  await page.setViewportSize(screens.phone.viewport);
  await page.locator("aside").waitFor({ state: "detached" });
  // A wide inbox opens its first card.
  if (page.url() !== address) await page.goto(address);
  return found.map((fault) => `on a tablet, ${fault}`);
}

test(
  "no screen has an axe violation in either theme on a phone or a tablet, a small target or a sideways scroll",
  async () => {
    const faults = [];
    const phone = await tour(scratch(), { reducedMotion: "reduce" }, async (name, page) => {
      for (const check of [violations, smallTargets, overflows, violationsOnTablet]) {
        faults.push(...(await check(page)).map((fault) => `${name}: ${fault}`));
      }
    });
    expect(faults).toEqual([]);
    expect(phone.errors).toEqual([]);
  },
  TOUR_MS,
);
