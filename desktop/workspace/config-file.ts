import { lstatSync, mkdirSync, readlinkSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname } from "node:path";
import { disk } from "./disk.ts";
import { readRegularFile } from "./files.ts";

/** File times are coarse, so a file this new could be saved again without its time changing. */
const TICK_MS = 50;
const ABANDONED_MS = 5000;

let last: { stamp: string; text: string } | undefined;

/** The real path that a path in config.json stands for. It may begin with ~ for the home. */
export function configPath(path: string): string {
  return disk.realPath(path.replace(/^~(?=$|[\\/])/, "."), homedir());
}

/**
 * The text of config.json; a missing file is empty. While the file is unchanged this costs one `stat`, so compare the
 * result with the last one to notice a change. It throws if the file is there and cannot be read, or is a link to
 * nothing.
 */
export function readConfigText(path: string): string {
  const named = lstatSync(path, { throwIfNoEntry: false });
  if (!named) return "";
  const entry = named.isSymbolicLink() ? statSync(path, { throwIfNoEntry: false }) : named;
  if (!entry) throw new Error(`${path} is a link to ${readlinkSync(path)}, which is not there`);
  const stamp = `${path}:${entry.ino}:${entry.size}:${entry.ctimeMs}`;
  if (last?.stamp === stamp) return last.text;
  const text = readRegularFile(path).toString();
  last = Date.now() - entry.ctimeMs > TICK_MS ? { stamp, text } : undefined;
  return text;
}

/** The temporary file is also the lock: whoever creates it may edit. An old one is from a crash, and is removed. */
function lock(temporary: string): void {
  for (;;) {
    try {
      writeFileSync(temporary, "", { flag: "wx", mode: 0o600 });
      return;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
    const left = lstatSync(temporary, { throwIfNoEntry: false });
    if (left && Math.abs(Date.now() - left.mtimeMs) > ABANDONED_MS) rmSync(temporary, { force: true });
    else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5);
  }
}

/**
 * Replaces the file atomically, and says whether it changed. Edits made at the same time wait for each other,
 * so none is lost. A symbolic link, as into a folder of dotfiles, stays a link.
 */
export function editConfigText(path: string, edit: (text: string) => string): boolean {
  const real = disk.realPath(path, process.cwd());
  const temporary = `${real}.new`;
  mkdirSync(dirname(real), { recursive: true, mode: 0o700 });
  lock(temporary);
  try {
    const before = readConfigText(real);
    const after = edit(before);
    if (after === before) rmSync(temporary);
    else {
      writeFileSync(temporary, after, { flush: true });
      renameSync(temporary, real);
    }
    return after !== before;
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}
