import { execFileSync } from "node:child_process";
import { readdirSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";

export const root: string = join(import.meta.dirname, "..");
const sourceFolders = ["shared", "desktop", "pwa", "relay", "build"];
/** Holds a hash of the sources that dist/ was built from. Only a whole production build writes it. */
export const hashFile: string = join(root, "dist", "sources.sha256");

/** As paths from the root. */
export function sourceFiles(): string[] {
  const pathsIn = (folder: string): string[] =>
    readdirSync(join(root, folder), { recursive: true, encoding: "utf8" }).map((path) => join(folder, path));
  return sourceFolders
    .flatMap((folder) => pathsIn(folder).sort())
    .filter((path) => statSync(join(root, path)).isFile());
}

/** Each part of Sayso keeps its own vite and TypeScript configuration, and is found by that file's name. */
export function filesNamed(name: string): string[] {
  return sourceFiles().filter((path) => basename(path) === name);
}

export async function bundle(configs: string[], mode?: "development"): Promise<void> {
  rmSync(hashFile, { force: true });
  const { build } = await import("vite");
  for (const config of configs) await build({ configFile: join(root, config), logLevel: "warn", mode });
}

export function tsc(project: string): void {
  const program = join(root, "node_modules", "typescript", "bin", "tsc");
  execFileSync(process.execPath, [program, "--project", project], { cwd: root, stdio: "inherit" });
}
