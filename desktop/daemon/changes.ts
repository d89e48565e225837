import { isDeepStrictEqual } from "node:util";
import type { FileChanges } from "../../shared/card.ts";
import type { Changes, ChangesScope } from "../../shared/changes.ts";
import { isCredentialsFile } from "../gate/index.ts";
import { fileChanges, listChanges } from "../workspace/index.ts";
import type { Run } from "./runs/run.ts";
import type { Runs } from "./runs/runs.ts";

/** While a run works, git is asked for its row's totals no more often than this. */
const WORKING_DELAY_MS = 3000;
/** After a turn, the totals are about to be read. This only gathers the steps that end it. */
const FINISHED_DELAY_MS = 300;

/** What each run has changed, by asking git. */
export class RunChanges {
  readonly #runs: Runs;
  readonly #isAnyoneLooking: () => boolean;
  /** By workspace. Runs that share one share its changes. */
  readonly #counting = new Map<string, NodeJS.Timeout>();

  constructor(runs: Runs, isAnyoneLooking: () => boolean) {
    this.#runs = runs;
    this.#isAnyoneLooking = isAnyoneLooking;
  }

  async list({ place: { workspace } }: Run, scope: ChangesScope): Promise<Changes> {
    const changes = await listChanges(workspace, scope, isCredentialsFile);
    if (scope === "uncommitted") this.#setTotals(workspace, changes);
    return changes;
  }

  diff(run: Run, scope: ChangesScope, path: string): Promise<FileChanges> {
    return fileChanges(run.place.workspace, scope, path, isCredentialsFile);
  }

  /** Call it when a run may have changed a file. During a turn, git is asked only while someone could see the totals. */
  countSoon(run: Run): void {
    const { workspace } = run.place;
    if (run.report.single || (run.progress.working && this.#counting.has(workspace))) return;
    clearTimeout(this.#counting.get(workspace));
    const { turn } = run.progress;
    const timer = setTimeout(
      () => {
        if (run.progress.working && run.progress.turn === turn && !this.#isAnyoneLooking()) return timer.refresh();
        this.#counting.delete(workspace);
        return this.list(run, "uncommitted");
      },
      run.progress.working ? WORKING_DELAY_MS : FINISHED_DELAY_MS,
    ).unref();
    this.#counting.set(workspace, timer);
  }

  close(): void {
    for (const timer of this.#counting.values()) clearTimeout(timer);
  }

  #setTotals(workspace: string, { files = [], moreFiles = 0 }: Changes): void {
    const sum = (lines: "added" | "removed"): number => files.reduce((total, file) => total + (file[lines] ?? 0), 0);
    const totals =
      files.length > 0 ? { files: files.length + moreFiles, added: sum("added"), removed: sum("removed") } : undefined;
    for (const run of this.#runs.all()) {
      const { place, progress } = run;
      if (place.workspace !== workspace || progress.endedAt || isDeepStrictEqual(progress.changes, totals)) continue;
      progress.changes = totals;
      this.#runs.changed(run);
    }
  }
}
