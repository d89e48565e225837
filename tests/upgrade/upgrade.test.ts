import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { openBrowser } from "../support/browser.ts";
import { startDesktop } from "../support/desktop.ts";
import { operatorKey, startTestRelay } from "../support/relay.ts";
import { root, until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { buildRelease, releases } from "./release.ts";

const entryScript = /assets\/[\w-]+\.js/.exec(readFileSync(join(root, "dist", "app", "index.html"), "utf8"))[0];

/** Puts the app out of sight and back, as a person does many times a day, until it is today's version. */
async function useUntilUpdated(page) {
  const putAwayAndBack = (script) => {
    if (document.head.innerHTML.includes(script)) return true;
    for (const value of [true, false]) {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }
    return false;
  };
  // The page reloads in the middle of a call when the update takes over.
  await expect.poll(() => page.evaluate(putAwayAndBack, entryScript).catch(() => false), { interval: 500 }).toBe(true);
}

describe.each(Object.entries(releases))("an upgrade from %s", (_version, commit) => {
  let release;
  beforeAll(() => {
    release = buildRelease(commit);
  }, 400_000);

  test.each(["built-in", "cloudflare"])(
    "keeps everything, and approves with no new pairing, on the %s relay",
    async (host) => {
      const sandbox = scratch();
      sandbox.start = (words, options) =>
        sandbox.spawn(process.execPath, [join(release, "dist", "sayso.js"), ...words], options);
      const relay = host === "cloudflare" ? await startTestRelay(sandbox, { host, build: release }) : undefined;
      const desktop = await startDesktop(
        sandbox,
        relay && { words: ["--relay", relay.url], env: { SAYSO_RELAY_KEY: operatorKey } },
      );
      const phone = await openBrowser(sandbox);
      await phone.pair(desktop, { name: "Old phone" });
      await phone.cached();
      await sandbox.sayso(["rules", "add", "deny", "--command", "terraform"]);

      const nextCard = () => until(async () => (await desktop.client.call("inbox", {}))[0]);
      const granted = sandbox.sayso(["run", "--", "touch", "granted"]);
      const { id, choices } = await nextCard();
      const exact = choices.find(({ scope, covers }) => scope === "always" && covers.startsWith("Exactly"));
      await desktop.client.call("inbox/answer", { card: id, answer: { choice: exact.id } });
      await granted;
      const allowed = sandbox.sayso(["run", "--", "mkdir", "allowed"]);
      await phone.shows("mkdir allowed");
      await phone.tap("Allow once");
      await allowed;
      await phone.shows("Resumed");
      await phone.close();

      // This one waits through the upgrade, with its card in the mailbox.
      const waiting = sandbox.sayso(["run", "--", "mkdir", "waiting"]);
      await nextCard();
      const kept = async () => ({ grants: await sandbox.json("grants"), log: await sandbox.json("log") });
      const before = await kept();
      const config = readFileSync(desktop.home.config, "utf8");
      await desktop.kill("SIGTERM");
      await relay?.stop();
      delete sandbox.start;
      await relay?.start(root);
      await desktop.start();

      expect([before.grants.length, before.log.length]).toEqual([1, 2]);
      const after = await kept();
      expect({ grants: after.grants, log: after.log.slice(0, 2) }).toMatchObject(before);
      expect(readFileSync(desktop.home.config, "utf8")).toBe(config);
      expect((await sandbox.sayso(["run", "--", "terraform", "plan"])).code).toBe(77);
      expect((await sandbox.sayso(["run", "--timeout", "20", "--", "touch", "granted"])).code).toBe(0);

      await useUntilUpdated(await phone.reopen());
      await phone.shows("mkdir waiting");
      await phone.tap("Allow once");
      expect((await waiting).code).toBe(0);
      expect(existsSync(join(sandbox.project, "waiting"))).toBe(true);
      await phone.shows("Resumed");
      expect(await sandbox.json("devices")).toMatchObject([{ name: "Old phone" }]);
    },
  );
});
