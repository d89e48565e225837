import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { root } from "../support/sandbox.ts";

/** The commit of each release. Whatever one of them stored must open in today's Sayso. */
export const releases = { "0.1.0": "769d25e" };

/** Builds a release from this repository's history, once for each machine, and gives its folder. */
export function buildRelease(commit) {
  const folder = join(tmpdir(), `sayso-release-${commit}-${process.getuid?.()}`);
  if (existsSync(join(folder, "dist", "sayso.js"))) return folder;
  const draft = mkdtempSync(`${folder}-`);
  const archive = join(draft, "source.tar");
  execFileSync("git", ["archive", "--output", archive, commit], { cwd: root });
  execFileSync("tar", ["-xf", archive], { cwd: draft });
  execFileSync("npm", ["ci", "--no-audit", "--no-fund"], {
    cwd: draft,
    stdio: "pipe",
    env: { ...process.env, NODE_ENV: undefined },
  });
  rmSync(folder, { recursive: true, force: true });
  renameSync(draft, folder);
  return folder;
}
