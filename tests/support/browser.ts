import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { accessSync, constants, mkdtempSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { isTest } from "./sandbox.ts";

export const screens = {
  phone: { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true },
  tablet: { viewport: { width: 1180, height: 820 }, hasTouch: true },
};

/** This list replaces Playwright's own, so it repeats those of its entries that matter here. */
const disabledFeatures = [
  // Chromium draws its address bar's pop-ups in advance, which costs more than all the rest of its start.
  "WebUIOmniboxPopup,WebUIOmniboxAimPopup",
  // These would use the network.
  "AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch",
  // These would change how Playwright opens and closes pages.
  "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsFirstBalancedModeAutoEnable,HttpsUpgrades,PaintHolding",
].join();

/** The absolute path of the first program of this name on the PATH. */
export function findProgram(...names) {
  for (const folder of (process.env.PATH ?? "").split(delimiter)) {
    for (const name of names) {
      try {
        accessSync(join(folder, name), constants.X_OK);
        return join(folder, name);
      } catch {}
    }
  }
  throw new Error(`${names[0]} is not on the PATH. Run: npm test`);
}

/** Starts `sayso pair`. `confirm(digits)` types the digits at the desk, and resolves when the command has ended. */
export async function invite(sandbox, words = []) {
  const pairing = sandbox.start(["pair", "--json", ...words]);
  const { url, code } = JSON.parse((await pairing.prints(/^\{.*\}$/m))[0]);
  const confirm = (digits) => {
    pairing.child.stdin.end(`${digits}\n`);
    return pairing.exited;
  };
  return { url, code, confirm, pairing };
}

/**
 * Opens Chromium on a profile of its own, the size of a phone. It closes with the sandbox. `prepare(context)` runs at
 * every launch, before any page; `args` are added to Chromium's; all other options are Playwright's.
 *
 * Tests get Chromium's headless shell where it is installed: the same engine for half the processor time. It has no
 * notifications and no camera, so a test that needs them passes `full`, or a `prepare` such as that of `browserPush`.
 */
export async function openBrowser(sandbox, { screen = "phone", prepare, args = [], full, ...options } = {}) {
  const shells = (full ?? (prepare || !isTest)) ? [] : ["chromium-headless-shell"];
  const profile = mkdtempSync(join(sandbox.folder, "browser-"));

  const browser = {
    profile,
    context: undefined,
    page: undefined,
    /** The app's address, once paired. */
    appUrl: undefined,
    /** Uncaught errors and breaches of the Content-Security-Policy, on any page. */
    errors: [],

    /** Quits the browser. The profile stays. */
    async close() {
      await browser.context?.close();
      browser.context = undefined;
    },

    /** Kills every process of the browser, so that neither it nor the page can save anything. */
    async kill() {
      const cdp = await browser.context.browser().newBrowserCDPSession();
      const { processInfo } = await cdp.send("SystemInfo.getProcessInfo");
      const closed = once(browser.context, "close");
      // Playwright starts the browser in a process group of its own, which a launcher script may lead.
      const { id } = processInfo.find(({ type }) => type === "browser");
      process.kill(-Number(execFileSync("ps", ["-o", "pgid=", "-p", `${id}`])), "SIGKILL");
      await closed;
    },

    /** Starts the browser afresh on the same profile, at the app or at `url`. */
    async reopen(url = browser.appUrl) {
      await browser.close();
      browser.context = await chromium.launchPersistentContext(profile, {
        executablePath: findProgram(...shells, "chromium", "chromium-browser", "google-chrome"),
        env: sandbox.env,
        args: ["--disable-gpu", "--disable-quic", `--disable-features=${disabledFeatures}`, ...args],
        ...screens[screen],
        ...options,
      });
      browser.context.on("weberror", (failure) => browser.errors.push(failure.error().message));
      browser.context.on("console", (message) => {
        if (message.text().includes("Content Security Policy")) browser.errors.push(message.text());
      });
      // tsx wraps named functions in this call, and Playwright sends their source to the page.
      await browser.context.addInitScript("globalThis.__name = (named) => named");
      await prepare?.(browser.context);
      browser.page = browser.context.pages()[0];
      // Behind a page that `prepare` opened, it would draw one frame a second, and each click waits for two.
      await browser.page.bringToFront();
      if (url) await browser.page.goto(url);
      return browser.page;
    },

    button: (name) => browser.page.getByRole("button", { name, exact: true }),
    tap: (name) => browser.button(name).click(),
    /** Waits for visible text: a string that it contains, or a pattern. */
    shows: (text) => browser.page.getByText(text).filter({ visible: true }).first().waitFor(),
    digits: async () => (await browser.page.getByLabel("Confirmation code").innerText()).replace(/\D/g, ""),

    /** Pairs through the real screens with a desktop, or with the daemon of a sandbox. `words` go to `sayso pair`. */
    async pair(desktop = sandbox, { name, words } = {}) {
      const { url, confirm } = await invite(desktop.sandbox ?? desktop, words);
      // A browser that is already paired stays in its own app, as a phone does.
      await browser.page.goto(browser.appUrl ?? url);
      if (browser.appUrl) {
        await browser.page.goto(`${browser.appUrl}#/pair`);
        await browser.page.getByLabel("Pairing code or link").fill(url);
      }
      browser.appUrl ??= url.split("#")[0];
      if (name) await browser.page.getByLabel("This device's name").fill(name);
      await browser.tap("Pair");
      const confirming = confirm(await browser.digits());
      if (words?.includes("--passkey")) await browser.tap("Create passkey");
      const { code, stderr } = await confirming;
      if (code !== 0) throw new Error(`sayso pair exited with ${code}: ${stderr}`);
      await browser.page.getByLabel("Confirmation code").waitFor({ state: "detached" });
    },

    /** Gives the page a passkey store that verifies its person. `cdp` can change how it behaves. */
    async addAuthenticator() {
      const cdp = await browser.context.newCDPSession(browser.page);
      await cdp.send("WebAuthn.enable");
      const options = { protocol: "ctap2", transport: "internal", hasUserVerification: true, isUserVerified: true };
      return { cdp, ...(await cdp.send("WebAuthn.addVirtualAuthenticator", { options })) };
    },

    /** Waits until the app would open with no network. */
    cached: () => browser.page.evaluate(() => navigator.serviceWorker.ready.then(() => {})),

    async deny(reason, how = "Deny") {
      await browser.tap("Deny");
      const field = browser.page.getByLabel("Reason");
      await (reason ? field.fill(reason) : field.waitFor());
      await browser.tap(how);
    },
  };
  sandbox.defer(browser.close);
  await browser.reopen();
  return browser;
}
