import { randomUUID } from "node:crypto";
import { limits } from "../../../shared/limits.ts";
import { hasOlder } from "../../../shared/link/device/steps.ts";
import { inputsFor, photosOf } from "../inputs.ts";
import { addSteps } from "../load.ts";
import { timed } from "../samples.ts";
import { openBuiltRun } from "../sayso.ts";

// Each takes a loaded desktop and gives one time.

/** A query from the phone, whose reply must pass `isRight`. */
const query = (queryFor, isRight) => (stage) =>
  timed(async () => {
    const reply = await stage.phone.query(queryFor(stage));
    if (!isRight(reply, stage.size)) throw new Error(`The reply is wrong: ${JSON.stringify(reply).slice(0, 300)}`);
  });

export const changesList = query(
  ({ runs }) => ({ type: "changes", run: runs[0].id, scope: "uncommitted" }),
  ({ files }, size) => files.length === size.files,
);

export const fileDiff = query(
  ({ runs, longDiff }) => ({ type: "fileDiff", run: runs[0].id, scope: "uncommitted", path: longDiff }),
  ({ hunks }, size) => hunks[0].lines.length === size.diffLines,
);

export const historyPage = query(
  ({ lastPlanted, size }) => ({ type: "history", search: { before: lastPlanted - size.history / 2 } }),
  ({ outcomes }) => outcomes.length === limits.historyPage,
);

/** Only the oldest line matches. */
export const historySearch = query(
  ({ size }) => ({ type: "history", search: { text: `old-${size.history - 1}` } }),
  ({ outcomes }) => outcomes.length === 1,
);

/** From opening a run that the phone has never seen, until it has scrolled back to the first step. */
export async function readWholeRun({ phone, runs: [{ id }] }) {
  phone.copies.delete(id);
  return timed(async () => {
    const stopWatching = phone.watch(id);
    await phone.until(() => phone.steps(id).length > 0);
    while (hasOlder(phone.copies.get(id).value)) await phone.loadOlder(id);
    stopWatching();
  });
}

/** The phone has seen a run, which then took as many steps again. */
export async function catchUpOnSteps({ desktop, phone, size, runs: [, run] }) {
  async function watchUntil(words) {
    const stopWatching = phone.watch(run.id);
    await phone.until(() => phone.steps(run.id).at(-1)?.text === words);
    stopWatching();
  }
  const [first, last] = [randomUUID(), randomUUID()];
  await addSteps(desktop, run, 1, first);
  await watchUntil(first);
  await addSteps(desktop, run, size.steps, last);
  return timed(() => watchUntil(last));
}

/** From Send until an SDK run has the text and the photos. */
export async function messageWithPhotos({ sandbox, phone, size }) {
  const message = {
    type: "message",
    text: inputsFor(1).prose(size.messageBytes),
    photos: await photosOf(size.photoBytes),
  };
  const run = await openBuiltRun(sandbox);
  const received = run.nextMessage();
  const shown = await phone.run(({ id, orders }) => id === run.id && orders.includes("message"));
  const ms = await timed(() => Promise.all([phone.order(shown, message), received]));
  await run.close();
  return ms;
}
