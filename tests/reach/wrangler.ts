import { existsSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cli, testBin } from "../support/sandbox.ts";
import { startTerminal } from "../support/terminal.ts";

const modules = join(import.meta.dirname, "..", "wrangler", "node_modules");
const ownNode = join(modules, ".node", "bin", "node");

/** Makes `npx wrangler@VERSION` run the real wrangler of that version, as the tests installed it. */
export function useRealWrangler(sandbox) {
  const script = `#!/bin/sh
case "$2" in
  wrangler@4.173.1) program='${join(modules, "wrangler", "bin", "wrangler.js")}' ;;
  wrangler@4.86.0) program='${join(testBin, "wrangler")}' ;;
  *) echo "The tests have not installed $2" >&2; exit 1 ;;
esac
shift 2
exec node "$program" "$@"
`;
  writeFileSync(join(sandbox.bin, "npx"), script, { mode: 0o755 });
}

/** Makes the sandbox's `node` one that a current wrangler runs on. tests/install.ts gets one where this one is older. */
export function useCurrentNode(sandbox) {
  if (!existsSync(ownNode)) return;
  rmSync(join(sandbox.bin, "node"));
  symlinkSync(ownNode, join(sandbox.bin, "node"));
}

export function onTerminalWithSandboxNode(sandbox, words, options) {
  return startTerminal(sandbox, "node", [cli, ...words], { rows: 200, ...options });
}
