// npm's `prepare` step. It is plain JavaScript, since it may run before any of the build's tools is installed.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const root = dirname(import.meta.dirname);
const { npm_execpath: npmProgram, npm_config_global_prefix: prefix = "", _PACOTE_NO_PREPARE_: fromGit } = process.env;
const quietly = ["--global=false", "--ignore-scripts", "--no-audit", "--no-fund"];

function npm(cwd, words) {
  execFileSync(process.execPath, [npmProgram, ...words], { cwd, stdio: "inherit" });
}

// For `npm install --global git+…`, npm prepares its temporary clone with --global still set. So it installs none of the
// build's tools, and it replaces the folder that it was filling with a link to the clone, which it then deletes.
const place = join(prefix, process.platform === "win32" ? "" : "lib", "node_modules", "sayso");
const isLink = lstatSync(place, { throwIfNoEntry: false })?.isSymbolicLink();
const isMislinked = fromGit && isLink && realpathSync(place) === root;

if (!existsSync(join(root, "node_modules", "tsx"))) npm(root, ["ci", ...quietly, "--include=dev"]);
execFileSync(process.execPath, ["--import", "tsx", join("build", "all.ts"), "--if-stale"], {
  cwd: root,
  stdio: "inherit",
});

if (isMislinked) {
  rmSync(place);
  mkdirSync(place);
  // The lock file is left out, since it would bring in TypeScript, as an optional peer of valibot.
  const { name, version, dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  writeFileSync(join(place, "package.json"), JSON.stringify({ name, version, dependencies }));
  npm(place, ["install", ...quietly, "--no-package-lock", "--include=optional"]);
}
