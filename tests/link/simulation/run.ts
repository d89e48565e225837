// Runs seeded schedules of the real daemon and device code over a hostile relay. Each seed has one schedule of cards and
// answers, and one of steps and orders:
//   npm run simulate -- COUNT [FIRST_SEED] [SAFEGUARD_TO_REMOVE]
// Or counts what a busy day asks the relay to write:
//   npm run simulate -- writes
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findHome } from "../../../desktop/client/home.ts";
import { Database } from "../../../desktop/daemon/database.ts";
import { diceFor } from "./dice.ts";
import { calm, openings, raiseCards } from "./openings.ts";
import { playRuns } from "./play-runs.ts";
import { checkAlways, checkCaughtUp, checkSettled } from "./promises.ts";
import { playRandomMoves } from "./random-moves.ts";
import { sabotages } from "./sabotage.ts";
import { takeOverTime } from "./time.ts";
import { makeKeys, World } from "./world.ts";
import { countWrites } from "./writes.ts";

const STEPS = 60;
const weights = {
  deliver: 24,
  agent: 14,
  admit: 12,
  fault: 16,
  tap: 6,
  clearInboxOffline: 2,
  comeOnline: 4,
  backUp: 2,
  restore: 1,
  newRequest: 4,
  bothTap: 2,
  wait: 5,
  nextDay: 3,
  terminal: 1,
  inbox: 1,
  loseReply: 1,
  killDaemon: 1,
  killDaemonAtWrite: 2,
  killApp: 1,
  forgeAnswer: 1,
  forgeCard: 1,
};

async function playCards(world, seed, tally) {
  const { dice, relay } = world;
  const memory = new Map();
  const check = () => checkAlways(world, memory);
  for (const end of relay.ends) relay.admit(end);
  // A third of the schedules begin with a script.
  await (openings[seed % (3 * openings.length)] ?? raiseCards)(world, check);
  await playRandomMoves(world, { steps: STEPS, weights, check });
  // Half a minute is long enough for a restored desktop to withdraw the cards that nobody waits for.
  await calm(world, check, [0, 30, 500, 2100, 31_000, 500]);
  checkCaughtUp(world);
  for (const { card } of [...world.life.daemon.feed.cards.values()]) {
    const isReal = (held) => held.number === card.number && held.body.command === card.body.command;
    const person = dice.pick(world.people.filter(({ inbox }) => inbox.some(isReal)));
    const allow = card.choices.find(({ kind }) => kind === "allow");
    if (person) world.tap(person, person.inbox.find(isReal), allow);
    else world.answerAtDesk(card, allow);
  }
  await calm(world, check);
  checkCaughtUp(world);
  checkSettled(world);

  tally.requests += world.agents.length;
  tally.allowed += world.agents.filter(
    ({ ending, took }) => ending.type === "resumed" && took.decision === "allow",
  ).length;
  tally.epochs += world.people.reduce((sum, { link }) => sum + link.keyring.current, 0);
  tally.lateAnswers += world.people.reduce((sum, { link }) => sum + link.lateAnswers.length, 0);
  tally.restoredDesktops += Number(world.agents.some(({ rolledBack }) => rolledBack));
  tally.restoredDevices += world.everyPerson.length - world.people.length;
  for (const { kind } of world.taps) tally[kind] = (tally[kind] ?? 0) + 1;
}

const isCounting = process.argv[2] === "writes";
const [count = 1000, first = 0] = isCounting ? [1] : process.argv.slice(2, 4).map(Number);
const folder = realpathSync(mkdtempSync(join(tmpdir(), "sayso-")));
// The clock here jumps days ahead, so the daemon would delete every other daemon's photos as old.
process.env.TMPDIR = process.env.TEMP = folder;
const home = findHome(join(folder, "sayso"));
for (const made of [home.folder, join(folder, "project")]) mkdirSync(made);
const database = new Database(":memory:");
const keys = await makeKeys();
const time = takeOverTime();
const tally = {
  schedules: 0,
  requests: 0,
  allowed: 0,
  epochs: 0,
  lateAnswers: 0,
  restoredDesktops: 0,
  restoredDevices: 0,
};
const now = {};
const sabotage = process.argv[4] && sabotages[process.argv[4]];
sabotage?.apply(now);
let plays = isCounting ? [countWrites] : [playCards, playRuns];
if (sabotage) plays = [sabotage.ofRuns ? playRuns : playCards];
const seeds = Array.from({ length: count }, (_, index) => first + index);
for (const [seed, play] of seeds.flatMap((seed) => plays.map((play) => [seed, play]))) {
  time.clock.reset();
  time.clock.setSystemTime(Date.UTC(2027, 0));
  time.hold(true);
  try {
    now.world = new World({ dice: diceFor(seed), time, home, database, keys });
    await play(now.world, seed, tally);
    tally.schedules += 1;
  } catch (error) {
    console.error(
      `Seed ${seed}: ${error.code === "ERR_ASSERTION" ? `a promise is broken: ${error.message}` : error.stack}`,
    );
    process.exitCode = 1;
    break;
  }
}
rmSync(folder, { recursive: true });
console.log(JSON.stringify(tally));
