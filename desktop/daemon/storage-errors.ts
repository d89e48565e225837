import { dirname } from "node:path";
import { messageOf } from "../../shared/text.ts";

/** Says what a failure of the disk or of SQLite means, and what to do. Any other error keeps its own message. */
export function explainStorageError(error: unknown, file?: string): string {
  const { code = "", path = file } = (error ?? {}) as { code?: string; path?: string };
  const detail = messageOf(error);
  if (!path) return detail;
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(code)) {
    return (
      `${path} is damaged (${detail}). Restore it from a backup, or move it away, and then run \`sayso start\`. ` +
      "Without a backup you must pair again, and grants and history are lost. Rules are kept."
    );
  }
  if (/^(EACCES|EPERM|EROFS|SQLITE_(READONLY|CANTOPEN|PERM))/.test(code)) {
    const fix = `Give your user access to it and to ${dirname(path)}, and check that the disk is not read-only.`;
    return `Sayso cannot read and write ${path} (${detail}). ${fix}`;
  }
  if (/^(ENOSPC|EDQUOT|SQLITE_(FULL|IOERR))/.test(code)) {
    return `Sayso cannot write to ${path} (${detail}). Free some space on that disk.`;
  }
  return file
    ? `Sayso cannot use ${file} (${detail}). Check that SAYSO_HOME names a folder that only Sayso uses.`
    : detail;
}
