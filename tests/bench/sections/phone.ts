import { startModel } from "../../agents/claude/model.ts";
import { deviceOf, healthBecomes } from "../../push/subscriber.ts";
import { openBrowser } from "../../support/browser.ts";
import { startDesktop } from "../../support/desktop.ts";
import { browserPush } from "../../support/push-browser.ts";
import { startPushService } from "../../support/push-service.ts";
import { until } from "../../support/sandbox.ts";
import { serveBarePage } from "../floors/page.ts";
import { startWrappedClaude } from "../hapi/claude.ts";
import { startGzipFront } from "../hapi/gzip.ts";
import { ACCESS_TOKEN, startHub } from "../hapi/hub.ts";
import { sum } from "../processes.ts";
import { eachOf, median, repeat } from "../samples.ts";
import { inSandbox } from "../sandboxes.ts";
import { lines, startShaper } from "../shaper.ts";
import { allowButton, emptyCache, openTab } from "../tab.ts";

const COMMAND = "npm run build && rm -f ./notes.txt";

/** On this line, each round trip that Allow waits for makes it this much later, and no other does. */
const LAG_MS = 1500;
const laggingLine = { ...lines.mobile, roundTripMs: lines.mobile.roundTripMs + LAG_MS };

/** An app whose one address shows the same request every time. */
async function fixedPage(sandbox, url, prepare) {
  const browser = await openBrowser(sandbox, { prepare });
  await browser.page.goto(url);
  await browser.button("Allow").waitFor();
  await browser.cached();
  await browser.page.goto("about:blank");
  return { browser, raise: async () => url, finish: (page) => page.close() };
}

/**
 * Each sets up a phone behind the shaper. `raise(way)` gives the address of a waiting command, whose card was "pushed" to
 * the device, "stored" there by an earlier visit, or "lost" with its push.
 */
const subjects = {
  async sayso(sandbox, shaper) {
    const service = await startPushService(sandbox);
    const desktop = await startDesktop(sandbox, { words: ["--public-url", shaper.url] });
    shaper.target = desktop.port;
    const push = browserPush(service);
    const browser = await openBrowser(sandbox, { prepare: push.prepare });
    await browser.pair(desktop);
    await browser.tap("Turn on notifications");
    await healthBecomes(desktop, "on");
    await browser.page.goto("about:blank");
    const closed = () => until(async () => !(await deviceOf(desktop)).online, "the app to disconnect");
    let [asking, count, link] = [undefined, 0, undefined];
    return {
      browser,
      async raise(way) {
        await closed();
        service.delivers = way === "pushed";
        const command = `${COMMAND}.${++count}`;
        asking = desktop.ask(command);
        if (way === "pushed") {
          const notification = await push.notification(new RegExp(`txt\\.${count}\\b`));
          link = notification.data.link;
          return push.urlOf(notification);
        }
        const { number } = await until(async () => (await desktop.client.call("inbox", {}))[0], "the card");
        const url = push.urlOf({ data: { link, number } });
        if (way === "stored") {
          await browser.page.goto(url);
          await browser.button("Allow once").waitFor();
          await browser.cached();
          await browser.page.goto("about:blank");
          await closed();
        }
        return url;
      },
      /** The tap shows that the button was usable. */
      async finish(page) {
        await page.getByRole("button", { name: "Allow once" }).click();
        await asking.resume();
        await page.getByText("Nothing waiting").waitFor();
        await page.evaluate("navigator.serviceWorker.ready.then(() => {})");
        await page.close();
      },
    };
  },

  async hapi(sandbox, shaper, installed) {
    const hub = await startHub(sandbox, installed);
    shaper.target = await startGzipFront(sandbox, hub.port);
    const model = await startModel(sandbox);
    const claude = await startWrappedClaude(sandbox, model, hub);
    await claude.begin(model.call("Bash", { command: COMMAND }));
    const find = async () => (await hub.call("/api/sessions")).sessions.find((each) => each.pendingRequestsCount > 0);
    const { id } = await until(find, "HAPI to hold the request");
    const signIn = `localStorage.setItem("hapi_access_token::${shaper.url}", "${ACCESS_TOKEN}")`;
    const prepare = (context) => context.addInitScript(`if (location.host) ${signIn}`);
    return fixedPage(sandbox, `${shaper.url}/sessions/${id}`, prepare);
  },

  async floor(sandbox, shaper) {
    shaper.target = await serveBarePage(sandbox);
    return fixedPage(sandbox, `${shaper.url}/`);
  },
};

async function measureSubject(name, { hapi, quick }, sandbox) {
  const shaper = await startShaper(sandbox);
  const { browser, raise, finish } = await subjects[name](sandbox, shaper, hapi);

  async function open({ line = lines.mobile, isCached = true, way = "pushed" } = {}) {
    const url = await raise(way);
    if (!isCached) await emptyCache(browser, shaper.url);
    shaper.reset(line);
    const { page, times } = await openTab(browser.context, url, allowButton);
    const [{ ms, at }] = times;
    const kb = sum(shaper.arrivals.filter((arrival) => arrival.at <= at).map(({ bytes }) => bytes)) / 1000;
    shaper.line = lines.unshaped;
    await finish(page);
    return { ms, kb };
  }
  async function sample(count, how) {
    const opened = await repeat(quick ? 1 : count, () => open(how));
    return { ms: median(opened.map(({ ms }) => ms)), kb: median(opened.map(({ kb }) => kb)) };
  }

  // The first two openings fill the browser's cache of compiled code.
  await repeat(2, () => open());
  // HAPI's loads are slow and steady.
  const count = name === "hapi" ? 3 : 5;
  const cached = await sample(count);
  const lagging = await sample(1, { line: laggingLine });
  const empty = await sample(count, { isCached: false, way: "stored" });
  // Only Sayso keeps a request on the device, so the others have just been measured without it.
  const unpushed = name === "sayso" ? await sample(count, { isCached: false, way: "lost" }) : empty;
  return { cached, empty, unpushed, roundTrips: Math.round((lagging.ms - cached.ms) / LAG_MS) };
}

export async function measure(report, options) {
  const results = {};
  for (const name of ["sayso", ...(options.hapi ? ["hapi"] : []), "floor"]) {
    results[name] = await inSandbox((sandbox) => measureSubject(name, options, sandbox));
  }
  const figures = (read) => eachOf(results, read);
  report.goal(
    "cached",
    figures(({ cached }) => cached.ms),
    figures(({ roundTrips }) => roundTrips),
  );
  report.goal(
    "emptyCache",
    figures(({ empty }) => empty.ms),
    figures(({ empty }) => empty.kb),
  );
  report.other(
    "To a usable Allow with an empty cache and a lost push",
    "ms",
    figures(({ unpushed }) => unpushed.ms),
  );
  report.other(
    "Received with an empty cache and a lost push",
    "kB",
    figures(({ unpushed }) => unpushed.kb),
  );
}
