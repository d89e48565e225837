import { lstatSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const PREFIX = "sayso-photos-";
const KEPT_MS = 24 * 60 * 60_000;
const JPEG_START = Buffer.from([0xff, 0xd8, 0xff]);

/** Writes a message's photos to a private temporary folder, where no commit can take them. Throws if one is no JPEG. */
export function savePhotos(photos: string[] = []): string[] {
  const files = photos.map((photo) => Buffer.from(photo, "base64url"));
  if (files.length === 0) return [];
  if (files.some((file) => !file.subarray(0, JPEG_START.length).equals(JPEG_START)))
    throw new Error("A photo is not a JPEG.");
  const folder = realpathSync(mkdtempSync(join(tmpdir(), PREFIX)));
  return files.map((file, index) => {
    const path = join(folder, `photo-${index + 1}.jpg`);
    writeFileSync(path, file, { mode: 0o600 });
    return path;
  });
}

/** Deletes the photos that are more than a day old. */
export function prunePhotos(): void {
  for (const name of readdirSync(tmpdir()).filter((entry) => entry.startsWith(PREFIX))) {
    const folder = join(tmpdir(), name);
    const entry = lstatSync(folder, { throwIfNoEntry: false });
    const isOurs = entry?.uid === (process.getuid?.() ?? entry?.uid);
    if (entry && isOurs && Date.now() - entry.mtimeMs > KEPT_MS) rmSync(folder, { recursive: true, force: true });
  }
}
