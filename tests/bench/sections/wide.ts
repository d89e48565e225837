import { startLoaded } from "../load.ts";
import { cards, largeCard } from "../wide/cards.ts";
import { commands, wholeLog } from "../wide/commands.ts";
import { compareSizes, once } from "../wide/compare.ts";
import { catchUpOnCards, pair, restart } from "../wide/links.ts";
import * as runs from "../wide/runs.ts";
import { reportSteps, sdk } from "../wide/sdk.ts";

const relayNames = { node: "`sayso relay`", cloudflare: "workerd" };

export async function measure(report, { quick }) {
  const count = quick ? 1 : 3;
  await compareSizes(report, count, {
    "Changes: the list": runs.changesList,
    "Changes: one diff": runs.fileDiff,
    "History: a page": runs.historyPage,
    "History: a search": runs.historySearch,
    "A card answered": cards,
    CLI: commands,
    "`sayso log`, every line": once(wholeLog),
    SDK: sdk,
    "SDK: reporting steps": reportSteps,
    "Reading back a whole run": runs.readWholeRun,
    "Catching up on steps": runs.catchUpOnSteps,
    "Pairing, with every card": once(pair),
    "Starting after a crash": once(restart),
  });
  for (const [host, name] of Object.entries(relayNames)) {
    const jobs = {
      [`${name}: a large edit answered`]: largeCard,
      [`${name}: a message with photos`]: runs.messageWithPhotos,
      [`${name}: catching up on cards`]: once(catchUpOnCards),
    };
    // The history, the files and the other devices do not reach this phone's mailbox.
    const start = (sandbox, size) =>
      startLoaded(sandbox, { ...size, history: 2, files: 1, devices: 1, steps: 1 }, host);
    await compareSizes(report, count, jobs, start);
  }
}
