import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, realpathSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { applyEdits, type JSONPath, type ModificationOptions, modify } from "jsonc-parser";
import { limits } from "../../shared/limits.ts";

/** The text of a file that an agent names. Reading a pipe or a device could block forever, so those give nothing. */
export function readText(path: string): string | undefined {
  try {
    const entry = statSync(path);
    return entry.isFile() && entry.size < limits.socketBytes ? readFileSync(path, "utf8") : undefined;
  } catch {
    return undefined;
  }
}

/** Replaces a file in one step, so that an agent which reads it meanwhile never sees half of it. A link stays a link. */
export function replaceFile(path: string, text: string): void {
  const real = existsSync(path) ? realpathSync(path) : path;
  const temporary = `${real}.${process.pid}.new`;
  mkdirSync(dirname(real), { recursive: true });
  writeFileSync(temporary, text, { mode: statSync(real, { throwIfNoEntry: false })?.mode ?? 0o600 });
  renameSync(temporary, real);
}

/** Sets one value in a settings file's text, or removes it, and keeps the comments and the indentation. */
export function editJson(text: string, path: JSONPath, value: unknown, options?: ModificationOptions): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: indent[0] === " ", tabSize: indent.length };
  return applyEdits(text, modify(text, path, value, { ...options, formattingOptions }));
}

/** A deterministic id or file name, of `length` hexadecimal digits. */
export function digestOf(value: unknown, length: number): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, length);
}
