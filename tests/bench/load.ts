import Sqlite from "libsql";
import { limits } from "../../shared/limits.ts";
import { startDesktop } from "../support/desktop.ts";
import { pairPhone } from "../support/phone.ts";
import { startTestRelay } from "../support/relay.ts";
import { until } from "../support/sandbox.ts";
import { scriptedRun } from "../support/scripted-run.ts";
import { inputsFor, plantRepository } from "./inputs.ts";
import { eachOf, repeat } from "./samples.ts";

const usual = {
  runs: 5,
  devices: 1,
  cards: 100,
  history: 10_000,
  steps: 200,
  files: 200,
  diffLines: 500,
  cardBytes: 100_000,
  messageBytes: 25_000,
  photoBytes: 50_000,
};
/** One card's place is left free, since 1,000 is the limit. */
export const sizes = { usual, large: { ...eachOf(usual, (amount) => amount * 10), cards: 999 } };

export const LAST_WORDS = "That was the last step.";

export const sourceLines = (count) =>
  Array.from({ length: count }, (_, index) => `export const value${index + 1} = compute(input, ${index});\n`).join("");

/** Does a job `count` times in all, `width` at once. */
export function inParallel(count, width, job) {
  let next = 0;
  const work = async () => {
    while (next < count) await job(next++);
  };
  return Promise.all(Array.from({ length: width }, work));
}

/** Leaves this many commands waiting, spread over the runs. */
export async function raiseCards(desktop, runs, count) {
  const waiting = async () => (await desktop.client.call("status", {})).waiting.length;
  const askings = [];
  while (askings.length < count) {
    // In steps, so that the daemon has time for its other calls.
    const goal = Math.min(askings.length + 20, count);
    while (askings.length < goal)
      askings.push(desktop.ask(`make target-${askings.length}`, runs[askings.length % runs.length]));
    await until(async () => (await waiting()) >= goal, `${goal} waiting cards`);
  }
  return askings;
}

/**
 * Makes one line of history, and copies it back in time with other commands, since making each through the daemon would
 * take minutes. Gives its number.
 */
async function plantHistory(desktop, lines) {
  const asking = desktop.ask("make old");
  const card = await until(async () => (await desktop.client.call("inbox", {}))[0], "the card");
  await desktop.client.call("inbox/answer", { card: card.id, answer: { choice: "allow" } });
  await asking.resume();
  await desktop.kill("SIGTERM");
  const database = new Sqlite(desktop.home.state);
  database.exec(`
    WITH RECURSIVE copies (back) AS (SELECT 1 UNION ALL SELECT back + 1 FROM copies WHERE back < ${lines - 1})
    INSERT INTO history (number, request, run, version, outcome)
    SELECT number - back, request || back, run, 0, json_set(outcome, '$.number', number - back, '$.line', 'make old-' || back)
    FROM history, copies`);
  database.close();
  await desktop.start();
  return card.number;
}

/** Gives a run as many steps, and a last one with these words. */
export async function addSteps(desktop, run, count, lastWords) {
  const inputs = inputsFor(count);
  const steps = [...Array.from({ length: count - 1 }, inputs.step), { kind: "words", text: lastWords }];
  while (steps.length > 0) await scriptedRun(desktop, run).steps(...steps.splice(0, limits.reportedSteps));
}

/**
 * A desktop at this size. One phone is open, and the other devices are paired and asleep. The first changed file has
 * the long diff. With a `host`, the relay is a process of its own: "node" or "cloudflare".
 */
export async function startLoaded(sandbox, size, host) {
  const lines = (index) => (index === 0 ? size.diffLines / 2 : 20);
  const [longDiff] = plantRepository(sandbox, sandbox.project, { files: size.files, changed: size.files, lines });
  const relay = host && (await startTestRelay(sandbox, { host, open: true }));
  const desktop = await startDesktop(sandbox, { words: relay ? ["--relay", relay.url] : [] });
  const lastPlanted = await plantHistory(desktop, size.history);
  const phone = await pairPhone(desktop);
  await repeat(size.devices - 1, async (index) => (await pairPhone(desktop, { name: `Tablet ${index}` })).close());
  const runs = Array.from({ length: size.runs }, (_, index) => desktop.run({ asked: `Task ${index + 1}` }));
  const askings = await raiseCards(desktop, runs, size.cards);
  await addSteps(desktop, runs[0], size.steps, LAST_WORDS);
  await phone.until(() => phone.cards.length === size.cards);
  const card = (kind, fits) => phone.card((each) => each.body.kind === kind && fits(each));
  return { sandbox, size, desktop, phone, card, runs, askings, longDiff, lastPlanted };
}
