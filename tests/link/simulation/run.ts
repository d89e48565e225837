// Runs seeded schedules of the real daemon and device code over a hostile relay:
//   npm run simulate -- COUNT [FIRST_SEED]
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { findHome } from "../../../desktop/client/home.ts";
import { Database } from "../../../desktop/daemon/database.ts";
import { diceFor } from "./dice.ts";
import { checkAlways, checkCaughtUp, checkSettled } from "./promises.ts";
import { takeOverTime } from "./time.ts";
import { makeKeys, World } from "./world.ts";

const STEPS = 60;
const weights = {
  deliver: 24,
  agent: 14,
  admit: 12,
  fault: 16,
  tap: 8,
  newRequest: 3,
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

/** An honest relay and a steady desktop, until nothing more moves. */
async function calm(world, check) {
  const { relay, time } = world;
  for (const wait of [0, 30, 500, 2100]) {
    time.clock.tick(wait);
    for (let isMoving = true; isMoving; ) {
      await time.compute();
      for (const agent of world.agents) world.stepAgent(agent);
      await time.compute();
      isMoving = relay.flying.length > 0 || world.agents.some(({ reply, ending, told }) => reply || (ending && !told));
      for (const letter of relay.flying.splice(0)) relay.hand(letter);
      check();
    }
  }
}

async function play(world, tally) {
  const { dice, relay, time } = world;
  const memory = new Map();
  const check = () => checkAlways(world, memory);
  world.moves.newRequest();
  world.moves.agent();
  for (const end of relay.ends) relay.admit(end);
  for (let step = 0; step < STEPS; step++) {
    const move = dice.weigh(weights);
    (move === "fault" ? dice.pick(Object.values(relay.faults)) : world.moves[move])();
    await time.compute(dice.pick([0, 1, 2, 4, Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY]));
    if (!world.life.alive) world.restart();
    check();
  }

  // The faults stop. Every end connects afresh, as it does when its line comes back.
  world.life.dieIn = Number.POSITIVE_INFINITY;
  await time.compute();
  for (const end of relay.ends) relay.cut(end);
  relay.flying.length = 0;
  for (const end of relay.ends) relay.admit(end);
  await calm(world, check);
  checkCaughtUp(world);
  for (const { card } of [...world.life.daemon.feed.cards.values()]) {
    const isReal = (held) => held.number === card.number && held.body.command === card.body.command;
    const phone = dice.pick(world.phones.filter(({ cards }) => cards.some(isReal)));
    if (phone) world.tap(phone, phone.cards.find(isReal), "allow");
    else world.moves.inbox(card);
  }
  await calm(world, check);
  checkCaughtUp(world);
  checkSettled(world);

  tally.requests += world.agents.length;
  tally.allowed += world.agents.filter(({ ending, took }) => ending.type === "resumed" && took === "allow").length;
  tally.epochs += world.phones.reduce((sum, { link }) => sum + link.keyring.current, 0);
}

const [count = 1000, first = 0] = process.argv.slice(2).map(Number);
const folder = realpathSync(mkdtempSync(join(tmpdir(), "sayso-")));
const home = findHome(join(folder, "sayso"));
const database = new Database(":memory:");
const keys = await makeKeys();
const time = takeOverTime();
const tally = { schedules: 0, requests: 0, allowed: 0, epochs: 0 };
for (let seed = first; seed < first + count && !process.exitCode; seed++) {
  for (const table of ["settings", "links", "requests", "answers", "history"]) database.run(`DELETE FROM ${table}`);
  time.clock.reset();
  time.hold(true);
  try {
    await play(new World({ dice: diceFor(seed), time, home, database, keys }), tally);
    tally.schedules += 1;
  } catch (error) {
    console.error(
      `Seed ${seed}: ${error.code === "ERR_ASSERTION" ? `a promise is broken: ${error.message}` : error.stack}`,
    );
    process.exitCode = 1;
  }
}
rmSync(folder, { recursive: true });
console.log(JSON.stringify(tally));
