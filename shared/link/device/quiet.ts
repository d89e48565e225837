import { MUTED_RUNS, type Quiet } from "../../device.ts";
import { type DeviceStore, updateLink } from "./inbox.ts";
import type { DeviceLink } from "./link.ts";
import { withNote } from "./transitions.ts";

/** What the person has chosen, whether or not the desktop has it yet. */
export function quietOf({ notes, desktop }: DeviceLink): Quiet {
  return notes.findLast((note) => note.type === "quiet")?.quiet ?? desktop.quiet ?? {};
}

export async function queueQuiet(
  store: DeviceStore,
  id: string,
  change: (now: Quiet) => Partial<Quiet>,
): Promise<void> {
  await updateLink(store, id, (link) => {
    const quiet = { ...quietOf(link), ...change(quietOf(link)) };
    const mutedRuns = quiet.mutedRuns?.slice(-MUTED_RUNS);
    return withNote(link, { type: "quiet", quiet: { ...quiet, mutedRuns } }, Date.now());
  });
}
