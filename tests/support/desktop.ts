import { randomUUID } from "node:crypto";
import { Client } from "../../desktop/client/client.ts";
import { findHome } from "../../desktop/client/home.ts";
import { freePort } from "./sandbox.ts";

/**
 * Runs the built `sayso start` in a sandbox. `words` are further arguments, and `env` further variables. With no
 * `--relay` among the words, the relay is the embedded one, on a free port.
 */
export async function startDesktop(sandbox, { words = [], env } = {}) {
  const port = await freePort();
  const home = findHome(sandbox.env.SAYSO_HOME);
  const client = new Client(home);
  const desktop = {
    sandbox,
    home,
    client,
    port,
    url: `http://localhost:${port}`,
    /** The running program, as `Sandbox.spawn` gives it. */
    daemon: undefined,

    async start() {
      const where = words.includes("--relay") ? [] : ["--port", `${port}`];
      desktop.daemon = sandbox.start(["start", "--no-guide", ...where, ...words], { env });
      await desktop.daemon.prints(/Sayso is running/);
    },

    kill: (signal) => desktop.daemon.kill(signal),

    /** An attached run, as an adapter would report it. */
    run: (changes) => ({
      id: `test:${randomUUID()}`,
      agent: "Test Agent",
      cwd: sandbox.project,
      coverage: "Every call reaches Sayso.",
      control: { type: "attached", mode: "default" },
      ...changes,
    }),

    /**
     * Raises a request, or a command given as text, as an adapter would. `released` is the daemon's reply; `resume()`
     * waits for that, says that the agent went on, and gives the decision.
     */
    ask(request, run = desktop.run()) {
      const whole = typeof request === "string" ? { kind: "command", tool: "Bash", command: request } : request;
      const asking = client.ask({ run, request: whole }, { signal: ended.signal, patienceMs: Infinity });
      asking.released.catch(() => {});
      const resume = async () => {
        const { decision } = await asking.released;
        await asking.settle({ type: "resumed" });
        return decision;
      };
      return { ...asking, resume, run };
    },
  };
  const ended = new AbortController();
  sandbox.defer(() => ended.abort());
  await desktop.start();
  return desktop;
}
