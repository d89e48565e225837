const CPU_SLOWDOWN = 4;
const PATIENCE_MS = 60_000;

/** A mark is the first moment at which an element that fits `selector` and `text` is laid out and enabled. */
export const allowButton = { selector: "button", text: "^Allow( once)?$" };

/** It is text, since it runs in the page. It looks at every change, so it adds no polling interval to the time. */
const watchFor = (marks) => `
  globalThis.marks = Promise.all(${JSON.stringify(marks)}.map(({ selector, text }) => new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(text + " did not come. The page says: " + document.body.innerText.slice(0, 300))), ${PATIENCE_MS});
    const pattern = new RegExp(text);
    const fits = (element) => pattern.test(element.textContent.trim()) && !element.disabled &&
      element.ariaDisabled !== "true" && element.getBoundingClientRect().height > 0;
    const observer = new MutationObserver(() => {
      if (![...document.querySelectorAll(selector)].some(fits)) return;
      observer.disconnect();
      resolve({ ms: performance.now(), at: Date.now() });
    });
    observer.observe(document, { childList: true, subtree: true, attributes: true, characterData: true });
  })));`;

/** Opens a new tab on a slowed CPU. Gives the page, and for each mark its `ms` since navigation began and its date. */
export async function openTab(context, url, ...marks) {
  const page = await context.newPage();
  await page.addInitScript(watchFor(marks));
  const devtools = await context.newCDPSession(page);
  await devtools.send("Emulation.setCPUThrottlingRate", { rate: CPU_SLOWDOWN });
  await page.goto(url, { waitUntil: "commit" });
  const times = await page.evaluate("marks");
  await devtools.send("Emulation.setCPUThrottlingRate", { rate: 1 });
  return { page, times };
}

/** How long after `cause` begins a mark is on a page that is open, on a slowed CPU. */
export async function timeOnScreen(page, mark, cause) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Emulation.setCPUThrottlingRate", { rate: CPU_SLOWDOWN });
  await page.evaluate(`${watchFor([mark])} undefined`);
  const start = Date.now();
  await cause();
  const [{ at }] = await page.evaluate("marks");
  await devtools.detach();
  return at - start;
}

/** Removes the HTTP cache, the service worker and its caches. What the app has stored, such as its keys, stays. */
export async function emptyCache({ context, page }, origin) {
  const devtools = await context.newCDPSession(page);
  await devtools.send("Network.clearBrowserCache");
  await devtools.send("Storage.clearDataForOrigin", { origin, storageTypes: "service_workers,cache_storage" });
  await devtools.detach();
}
