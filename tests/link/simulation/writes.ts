import { calm } from "./play-runs.ts";
import { Steering } from "./steering.ts";

const WATCHED_SECONDS = 60;
const HIDDEN_SECONDS = 300;
const TURN_SECONDS = 300;

/**
 * Counts what a busy day asks the relay to write: five runs for eight hours, each with a new step or result every
 * second and a new turn every five minutes. The app is connected throughout, and shows a run for one of the hours.
 * A few minutes of each kind are played, and the count is scaled up.
 */
export async function countWrites(world, _seed, tally) {
  const steering = new Steering(world, ["a", "b", "c", "d", "e"]);
  const { relay, time } = world;
  const [phone, tablet] = world.people;
  const pass = (waits) => calm(steering, () => {}, waits);
  tablet.close();
  for (const end of relay.ends) relay.admit(end);

  async function perHour(seconds) {
    await pass([0, 500, 500]);
    const before = relay.writes.get(phone.link.id);
    for (let second = 0; second < seconds; second++) {
      for (const [index, adapter] of steering.adapters.entries()) {
        const last = adapter.steps.at(-1);
        if (last?.state === "running") adapter.endCall(last);
        else adapter.startCall();
        adapter.working = second % TURN_SECONDS !== index * 60;
      }
      await pass([500]);
      time.clock.tick(500);
    }
    return ((relay.writes.get(phone.link.id) - before) * 3600) / seconds;
  }

  const leave = phone.watch("a");
  tally.watchedHour = await perHour(WATCHED_SECONDS);
  leave();
  await pass([0]);
  phone.visible = false;
  phone.open();
  for (const end of relay.ends) if (!end.ready) relay.admit(end);
  tally.hiddenHour = await perHour(HIDDEN_SECONDS);
  tally.day = tally.watchedHour + 7 * tally.hiddenHour;
}
