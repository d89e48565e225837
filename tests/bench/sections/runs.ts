import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { limits } from "../../../shared/limits.ts";
import { openBrowser } from "../../support/browser.ts";
import { startDesktop } from "../../support/desktop.ts";
import { command, scriptedRun } from "../../support/scripted-run.ts";
import { connectSession, createSession } from "../hapi/agent.ts";
import { startGzipFront } from "../hapi/gzip.ts";
import { ACCESS_TOKEN, startHub } from "../hapi/hub.ts";
import { eachOf, median, repeat } from "../samples.ts";
import { inSandbox } from "../sandboxes.ts";
import { lines, startShaper } from "../shaper.ts";
import { openTab, timeOnScreen } from "../tab.ts";

const LAST_WORDS = "That was the last step.";
const wordsMark = (text) => ({ selector: "p", text: `^${text}$` });

/** On this line, each round trip that the screen waits for makes it this much later, and no other does. */
const LAG_MS = 1500;
const laggingLine = { ...lines.mobile, roundTripMs: lines.mobile.roundTripMs + LAG_MS };

/** Sayso's app connects with a TCP handshake, a WebSocket upgrade and a hello to the relay. */
const CONNECTING_TRIPS = 3;
/** The daemon gathers steps that follow closely on one another, so a step that comes alone must be further apart. */
const STEP_GAP_MS = 600;

/** Three commands to each paragraph, which is about what agents do. */
const script = Array.from({ length: limits.runSteps - 1 }, (_, index) =>
  index % 4 === 0
    ? {
        says: `Part ${index} builds. I'll check \`part-${index + 1}.ts\` next, since it imports the same **two** modules.`,
      }
    : { runs: `make part-${index}`, output: `Compiled part ${index}\n`.repeat(10) },
).concat({ says: LAST_WORDS });

/** Each sets up a phone behind the shaper. `newRun()` gives a run's address, and `add(steps)` to report its steps. */
const subjects = {
  async sayso(sandbox, shaper) {
    const desktop = await startDesktop(sandbox, { words: ["--public-url", shaper.url] });
    shaper.target = desktop.port;
    const browser = await openBrowser(sandbox);
    await browser.pair(desktop);
    await browser.cached();
    async function newRun() {
      const scripted = scriptedRun(desktop, { asked: randomUUID() });
      await scripted.report({ working: true });
      await browser.page.goto(`${browser.appUrl}#/runs`);
      const address = await browser.page.getByRole("link", { name: scripted.run.asked }).getAttribute("href");
      const toStep = ({ says, runs, output }) => (says ? { kind: "words", text: says } : command(runs, { output }));
      async function add(steps) {
        for (let start = 0; start < steps.length; start += limits.reportedSteps) {
          await scripted.steps(...steps.slice(start, start + limits.reportedSteps).map(toStep));
        }
      }
      return { url: browser.appUrl + address, add };
    }
    return { browser, newRun };
  },

  async hapi(sandbox, shaper, installed) {
    const hub = await startHub(sandbox, installed);
    shaper.target = await startGzipFront(sandbox, hub.port);
    const signIn = `localStorage.setItem("hapi_access_token::${shaper.url}", "${ACCESS_TOKEN}")`;
    const prepare = (context) => context.addInitScript(`if (location.host) ${signIn}`);
    const browser = await openBrowser(sandbox, { prepare });
    await browser.page.goto(shaper.url);
    await browser.cached();
    async function newRun() {
      const session = await createSession(sandbox, hub);
      const { socket, heard } = await connectSession(sandbox, hub, session);
      const emit = (name, value, number = "") => socket.send(`42/cli,${number}${JSON.stringify([name, value])}`);
      /** HAPI's wrapper passes on the rows of Claude Code's transcript. */
      const row = (type, block) => {
        const data = { type, uuid: randomUUID(), message: { role: type, content: [block] } };
        emit("message", { sid: session.id, message: { role: "agent", content: { type: "output", data } } });
      };
      async function add(steps) {
        for (const { says, runs, output } of steps) {
          const id = randomUUID();
          if (says) row("assistant", { type: "text", text: says });
          else {
            row("assistant", { type: "tool_use", id, name: "Bash", input: { command: runs } });
            row("user", { type: "tool_result", tool_use_id: id, content: output });
          }
        }
        // The hub takes a socket's events in order, so its reply to this one says that it has the rest.
        emit("update-state", { sid: session.id, expectedVersion: -1, agentState: {} }, 1);
        await once(heard, "acknowledged");
      }
      return { url: `${shaper.url}/sessions/${session.id}`, add };
    }
    return { browser, newRun };
  },
};

async function measureSubject(name, { hapi, quick }, sandbox) {
  const shaper = await startShaper(sandbox);
  const { browser, newRun } = await subjects[name](sandbox, shaper, hapi);
  const sample = async (count, work) => median(await repeat(quick ? 1 : count, work));

  async function open({ url }, line = lines.mobile) {
    await browser.page.goto("about:blank");
    shaper.reset(line);
    const { page, times } = await openTab(browser.context, url, wordsMark(LAST_WORDS));
    shaper.line = lines.unshaped;
    await page.close();
    return times[0].ms;
  }
  async function openUnseen(line) {
    const run = await newRun();
    await run.add(script);
    // Until they expire, the mailbox would first send the steps of the last sample's run again.
    if (name === "sayso") await sleep(limits.liveReplyLifeMs);
    return open(run, line);
  }

  // The device watches this run from its first step, and so has them all.
  const seen = await newRun();
  await browser.page.goto(seen.url);
  await seen.add([{ says: "Starting." }]);
  await browser.shows("Starting.");
  await seen.add(script);
  await browser.shows(LAST_WORDS);
  // The first two openings fill the browser's cache of compiled code.
  await repeat(2, () => open(seen));
  const cached = await sample(name === "hapi" ? 3 : 5, () => open(seen));
  const lagging = await sample(1, () => open(seen, laggingLine));
  const unseen = await sample(3, () => openUnseen());
  const unseenLagging = await sample(1, () => openUnseen(laggingLine));

  shaper.reset(lines.mobile);
  const { page } = await openTab(browser.context, seen.url, wordsMark(LAST_WORDS));
  const showStep = (text) => timeOnScreen(page, wordsMark(text), () => seen.add([{ says: text }]));
  // A cached run is on the screen before the app has connected.
  await showStep("Connected.");
  const step = await sample(9, (index) => sleep(STEP_GAP_MS).then(() => showStep(`Step ${index}.`)));
  const nextStep = await sample(5, (index) => showStep(`Next step ${index}.`));
  const roundTrips = (slow, usual) => Math.round((slow - usual) / LAG_MS);
  return {
    cached,
    unseen,
    step,
    nextStep,
    trips: roundTrips(lagging, cached),
    unseenTrips: roundTrips(unseenLagging, unseen),
  };
}

export async function measure(report, options) {
  const results = {};
  for (const name of ["sayso", ...(options.hapi ? ["hapi"] : [])]) {
    results[name] = await inSandbox((sandbox) => measureSubject(name, options, sandbox));
  }
  const figures = (name) => eachOf(results, (result) => result[name]);
  report.goal("cachedRun", figures("cached"), figures("trips"));
  report.goal("unseenRun", figures("unseen"), { sayso: results.sayso.unseenTrips - CONNECTING_TRIPS });
  report.goal("step", figures("step"));
  report.other("A step right after another, to the phone's screen", "ms", figures("nextStep"));
}
