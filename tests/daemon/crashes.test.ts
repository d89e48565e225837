import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { withDatabase } from "../../desktop/daemon/database.ts";
import { diceFor } from "../link/simulation/dice.ts";
import { startDesktop } from "../support/desktop.ts";
import { paired } from "../support/paired.ts";
import { pairPhone } from "../support/phone.ts";
import { operatorKey, startTestRelay } from "../support/relay.ts";
import { until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

test("of 500 requests, with the relay and the daemon killed at random, none is lost, doubled or wrongly allowed", async () => {
  const sandbox = scratch();
  const relay = await startTestRelay(sandbox);
  const desktop = await startDesktop(sandbox, { words: ["--relay", relay.url], env: { SAYSO_RELAY_KEY: operatorKey } });
  const phone = await pairPhone(desktop);
  const dice = diceFor(7);
  const wanted = Array.from({ length: 500 }, () => dice.pick(["allow", "deny"]));
  const decided = [];
  const cardsShown = wanted.map(() => 0);
  let next = 0;
  let done = 0;

  async function work() {
    for (let index = next++; index < wanted.length; index = next++) {
      decided[index] = (await desktop.ask(`task ${index}`).resume()).kind;
      done += 1;
    }
  }
  async function answer() {
    for (const _ of wanted) {
      const card = await phone.until(
        () => phone.cards.find(({ number }) => !phone.link.outbox.some((queued) => queued.card === number)),
        100_000,
      );
      const index = Number(card.line.slice(5));
      cardsShown[index] += 1;
      await phone.answer(card, wanted[index]);
    }
  }
  let kills = 0;
  async function kill() {
    for (let at = 10; at < wanted.length; at = done + 15 + dice.below(30)) {
      while (done < at) await sleep(5);
      const [stop, start] = dice.pick([
        [desktop.kill, desktop.start],
        [relay.stop, relay.start],
      ]);
      await stop();
      await start();
      kills += 1;
    }
  }
  await Promise.all([answer(), kill(), ...Array.from({ length: 8 }, work)]);

  expect(kills).toBeGreaterThan(10);
  expect(decided).toEqual(wanted);
  expect(cardsShown).toEqual(wanted.map(() => 1));
  const lines = async () =>
    (await desktop.client.call("log", { limit: 5000 })).map(
      ({ line, action, progress }) => `${line} ${action} ${progress}`,
    );
  const expected = wanted.map((choice, index) => `task ${index} ${choice === "allow" ? "allowed" : "denied"} resumed`);
  await expect.poll(async () => (await lines()).sort()).toEqual(expected.sort());
  await until(() => phone.link.cards.length + phone.link.outbox.length === 0);
}, 400_000);

test.runIf(process.platform === "linux")(
  "a full disk allows nothing and says so, and the queued answer counts once there is room",
  async () => {
    const sandbox = scratch();
    const relay = await startTestRelay(sandbox);
    const desktop = await startDesktop(sandbox, {
      words: ["--relay", relay.url],
      env: { SAYSO_RELAY_KEY: operatorKey },
    });
    const phone = await pairPhone(desktop);
    await sandbox.sayso(["rules", "add", "allow", "--command", "touch"]);
    const asking = desktop.ask("npm test");
    const card = await phone.card();
    const limitFiles = (size) => execFileSync("prlimit", [`--pid=${desktop.daemon.child.pid}`, `--fsize=${size}:`]);
    limitFiles(0);

    await phone.answer(card, "allow");
    expect(await phone.until(() => phone.link.desktop.problem)).toMatch(/cannot write.*allows nothing/);
    expect([phone.link.outbox.length, phone.link.history]).toEqual([1, []]);
    const run = await sandbox.sayso(["run", "--", "touch", "marker"]);
    expect([run.code === 0, run.stderr]).toEqual([false, expect.stringMatching(/cannot write/)]);
    // Meanwhile the daemon saves a run that has not changed, which succeeds without touching the disk.
    for (let look = 0; look < 15; look++) {
      expect((await desktop.client.call("status", {})).problems).toEqual([expect.stringMatching(/Free some space/)]);
      await sleep(100);
    }

    limitFiles("unlimited");
    expect(await asking.resume()).toEqual({ kind: "allow" });
    await phone.until(() => !phone.link.desktop.problem);
  },
);

test("the state and the socket are private to the user", async () => {
  const { desktop } = await paired();
  const { folder, socket, state } = desktop.home;
  const modes = [folder, socket, state, `${state}-wal`].map((path) => statSync(path).mode & 0o777);
  expect(modes).toEqual([0o700, 0o600, 0o600, 0o600]);
});

test("state from a newer Sayso is refused, and left as it is", async () => {
  const { sandbox, desktop } = await paired();
  await desktop.kill("SIGTERM");
  withDatabase(desktop.home.state, (database) => database.run("PRAGMA user_version = 99"));
  expect(await sandbox.sayso(["start"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/written by a newer Sayso/),
  });
  expect(() => withDatabase(desktop.home.state, () => {})).toThrow("newer Sayso");
});
