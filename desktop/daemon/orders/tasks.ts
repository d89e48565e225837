import { createHash } from "node:crypto";
import { limits } from "../../../shared/limits.ts";
import type { FolderOffer, NewTask, StartedTask } from "../../../shared/order.ts";
import { isWithin, isWorkingTree } from "../../../shared/place.ts";
import type { Home } from "../../../shared/socket.ts";
import { oneLine } from "../../../shared/text.ts";
import type { Config } from "../../gate/config.ts";
import { configPath } from "../../workspace/config-file.ts";
import { addWorktree, disk, locate } from "../../workspace/index.ts";
import type { ConfigFile } from "../config.ts";
import type { ProjectNames } from "../project-names.ts";
import { titleFrom } from "../runs/progress.ts";
import { isBusy } from "../runs/run.ts";
import type { Runs } from "../runs/runs.ts";
import type { RunStore } from "../runs/store.ts";

/** An agent that can start a task in the background, under the name that `sayso folders` knows it by. */
export interface TaskAgent {
  name: string;
  title: string;
  start(task: NewTask): Promise<StartedTask>;
}

interface TasksDependencies {
  store: RunStore;
  home: Home;
  config: ConfigFile;
  names: ProjectNames;
  runs: Runs;
  agents: TaskAgent[];
}

type Folder = Config["folders"][number];

/** How long a task that has started counts as working before its run has said anything. */
const FIRST_REPORT_MS = 30_000;

const idOf = ({ path, agent, mode }: Folder): string =>
  createHash("sha256")
    .update(JSON.stringify([path, agent, mode]))
    .digest("base64url")
    .slice(0, 16);

/** Starts the tasks that devices ask for, in the folders that the desk offers. */
export class Tasks {
  readonly #needs: TasksDependencies;
  readonly #table: RunStore["tasks"];
  #starting = 0;

  constructor(needs: TasksDependencies) {
    this.#needs = needs;
    this.#table = needs.store.tasks;
  }

  offers(): FolderOffer[] {
    const { home, names } = this.#needs;
    return this.#folders().map((folder) => {
      const { cwd, project, workspace, userHome } = locate(configPath(folder.path), home);
      return {
        id: idOf(folder),
        project: names.of(project),
        path: oneLine(isWithin(cwd, userHome) ? `~${cwd.slice(userHome.length)}` : cwd, 300),
        agent: this.#agent(folder)?.title ?? oneLine(folder.agent),
        mode: folder.mode,
        isRepository: isWorkingTree(workspace, disk),
      };
    });
  }

  /** Gives the new run's session. The message of anything that it throws says what to do. */
  async start(
    offer: string,
    inWorktree: boolean,
    { order, text, photos }: Pick<NewTask, "order" | "text" | "photos">,
  ): Promise<string> {
    const folder = this.#folders().find((offered) => idOf(offered) === offer);
    if (!folder) throw new Error("The desktop no longer offers that folder. At the desk, see: sayso folders");
    const agent = this.#agent(folder);
    if (!agent)
      throw new Error(
        `Sayso cannot start “${folder.agent}”. At the desk, offer the folder again with: sayso folders add`,
      );
    const place = locate(configPath(folder.path), this.#needs.home);
    if (disk.kind(place.cwd) !== "folder") {
      throw new Error(
        `The folder ${place.cwd} is gone. At the desk, put it back or run: sayso folders remove ${folder.path}`,
      );
    }
    if (this.#working() >= limits.workingTasks) {
      throw new Error(
        `${limits.workingTasks} tasks from devices are already working. Stop one, or wait for one to finish.`,
      );
    }
    this.#starting += 1;
    try {
      const title = titleFrom(text) ?? "New task";
      const worktree = inWorktree ? await addWorktree(place, title) : undefined;
      const where = { cwd: worktree?.cwd ?? place.cwd, offeredFolder: place.cwd, project: place.project };
      const task = { ...where, order, mode: folder.mode, title, text, photos };
      const started = await agent.start(task).catch(async (error) => {
        await worktree?.removeIfUnused();
        throw error;
      });
      this.#table.put(started.session, { ...started, at: Date.now() });
      return started.session;
    } finally {
      this.#starting -= 1;
    }
  }

  prune(): void {
    for (const { session, at } of this.#table.all()) {
      if (!this.#needs.runs.ofSession(session) && Date.now() - at > limits.endedRunMs) this.#table.delete(session);
    }
  }

  /** While config.json is broken, it is not known what the desk still offers. */
  #folders(): Folder[] {
    const { config, broken } = this.#needs.config.read();
    return broken ? [] : config.folders;
  }

  #agent(folder: Folder): TaskAgent | undefined {
    return this.#needs.agents.find(({ name }) => name === folder.agent);
  }

  #working(): number {
    const working = this.#table.all().filter(({ session, at }) => {
      const run = this.#needs.runs.ofSession(session);
      return run?.progress.turn ? isBusy(run) : Date.now() - at < FIRST_REPORT_MS;
    });
    return this.#starting + working.length;
  }
}
