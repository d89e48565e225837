import { createHash } from "node:crypto";
import { closeSync, constants, fstatSync, openSync, readSync, type Stats, statSync } from "node:fs";

/** A larger file is neither compared nor hashed. */
export const MAX_FILE_BYTES = 8 * 1024 * 1024;

/** Gives `undefined` if `work` throws, for callers that treat every failure alike. */
export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

export function statOf(path: string): Stats | undefined {
  return attempt(() => statSync(path, { throwIfNoEntry: false }));
}

export function fingerprintOf(content: string | Buffer): string {
  return createHash("sha256").update(content).digest("base64url");
}

/**
 * The one way to read a file that an agent or a user controls. It throws for a pipe, a device or a file over the limit,
 * any of which could hold the reader forever.
 */
export function readRegularFile(path: string, maxBytes = MAX_FILE_BYTES): Buffer {
  const checked = (stats: Stats): number => {
    if (!stats.isFile()) throw new Error(`${path} is not a regular file`);
    if (stats.size > maxBytes) throw new Error(`${path} is over ${maxBytes / 1024} KiB`);
    return stats.size;
  };
  // Merely opening a device can have effects, so the path is checked first. It may change before it is opened, so the
  // open does not wait and is checked again.
  checked(statSync(path));
  const file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const content = Buffer.allocUnsafe(checked(fstatSync(file)));
    return content.subarray(0, readSync(file, content));
  } finally {
    closeSync(file);
  }
}
