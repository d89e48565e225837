// Builds dist/. With --if-stale it does nothing when dist/ was built from the sources as they are now.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bundle, filesNamed, hashFile, root, sourceFiles, tsc } from "./projects.ts";

const hash = createHash("sha256");
for (const path of [...sourceFiles(), "package.json", "package-lock.json", "tsconfig.json", "wrangler.toml"]) {
  if (existsSync(join(root, path))) hash.update(`\0${path}\0`).update(readFileSync(join(root, path)));
}
const sourcesHash = hash.digest("hex");
const isCurrent = existsSync(hashFile) && readFileSync(hashFile, "utf8") === sourcesHash;

if (!isCurrent || !process.argv.includes("--if-stale")) {
  rmSync(join(root, "dist"), { recursive: true, force: true });
  await bundle(filesNamed("vite.config.ts"));
  for (const project of filesNamed("tsconfig.types.json")) tsc(project);
  writeFileSync(hashFile, sourcesHash);
}
