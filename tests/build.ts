import { execFileSync } from "node:child_process";
import { join } from "node:path";

function buildIfStale() {
  execFileSync(process.execPath, ["--import", "tsx", join("build", "all.ts"), "--if-stale"], {
    cwd: join(import.meta.dirname, ".."),
    // vitest sets this to "test", and vite would then build something other than what ships.
    env: { ...process.env, NODE_ENV: "production" },
    stdio: "inherit",
  });
}

/** vitest's global set-up, so that no test runs a stale dist/. */
export default function setup(project) {
  buildIfStale();
  project.onTestsRerun(buildIfStale);
}
