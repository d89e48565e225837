import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

const tests = import.meta.dirname;
const slowPackages = Object.keys(JSON.parse(readFileSync(join(tests, "package.json"), "utf8")).dependencies);
/** The helpers that start a daemon, a relay or a terminal, and any test that is slow for a reason of its own. */
const slowFiles = [
  "support/desktop.ts",
  "support/relay.ts",
  "support/terminal.ts",
  "relay/deploy.test.ts",
  "link/simulation.test.ts",
  "cards/consequences.test.ts",
  "gate/cli.test.ts",
  "agents/acp/malformed.test.ts",
];

/** A file and all that it imports, directly or through other files under tests/. Packages go by their names. */
function importsOf(file, found = new Set()) {
  if (found.has(file)) return found;
  found.add(file);
  if (!file.startsWith(tests)) return found;
  for (const [, name] of readFileSync(file, "utf8").matchAll(/^(?:import|export)\b[^;=(]*?"([^"]+)"/gm)) {
    importsOf(name.startsWith(".") ? join(dirname(file), name) : /^(@[^/]+\/)?[^/]+/.exec(name)[0], found);
  }
  return found;
}

function isQuick(file) {
  // The real agents are on a sandbox's PATH.
  const agentLaunchers = file.startsWith(join(tests, "agents")) ? ["support/sandbox.ts"] : [];
  const slow = [...slowPackages, ...[...slowFiles, ...agentLaunchers].map((path) => join(tests, path))];
  const imports = importsOf(file);
  return !slow.some((name) => imports.has(name));
}

/** The files of `npm run test:quick`: those that start no daemon, relay, terminal, browser or agent. */
export const quickTests = readdirSync(tests, { withFileTypes: true })
  .filter((entry) => entry.isDirectory() && !["node_modules", "wrangler"].includes(entry.name))
  .flatMap(({ name }) => readdirSync(join(tests, name), { recursive: true }).map((path) => join(tests, name, path)))
  .filter((file) => file.endsWith(".test.ts") && isQuick(file))
  .map((file) => relative(dirname(tests), file).replaceAll("\\", "/"));
