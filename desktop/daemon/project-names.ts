import { oneLine } from "../../shared/text.ts";
import type { Database } from "./database.ts";
import { Table } from "./table.ts";

const REMEMBERED_PROJECTS = 200;

/** The last folders of a project's path. A bare repository is named without its ".git". */
function lastFolders(project: string, count: number): string {
  const names = project.replace(/(?<=[^/])\.git$/, "").split("/");
  return names.slice(-count).join("/") || project;
}

/** Names each project by its folder, with as many folders above it as it takes to tell it from the others. */
export class ProjectNames {
  readonly #settings: Table<string[]>;
  readonly #names = new Map<string, string>();
  #projects: string[];

  constructor(database: Database) {
    this.#settings = new Table(database, "settings");
    this.#projects = this.#settings.get("projects") ?? [];
  }

  of(project: string): string {
    const name = this.#names.get(project) ?? this.#shortest(project);
    this.#names.set(project, name);
    return name;
  }

  /** Remembers a project that a run works in. */
  add(project: string): void {
    if (this.#projects.includes(project)) return;
    this.#projects = [...this.#projects, project].slice(-REMEMBERED_PROJECTS);
    this.#names.clear();
    this.#settings.put("projects", this.#projects);
  }

  #shortest(project: string): string {
    const isShared = (count: number): boolean =>
      this.#projects.some((other) => other !== project && lastFolders(other, count) === lastFolders(project, count));
    let count = 1;
    while (count < project.split("/").length && isShared(count)) count += 1;
    return oneLine(lastFolders(project, count));
  }
}
