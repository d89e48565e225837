import { findProgram } from "./browser.ts";
import { freePort, until } from "./sandbox.ts";

/** WebKitGTK on a screen of its own, driven over plain WebDriver. */
export async function openWebKit(sandbox) {
  const screen = sandbox.spawn(findProgram("Xvfb"), ["-displayfd", "1", "-nolisten", "tcp"]);
  sandbox.defer(() => screen.kill("SIGTERM"));
  const [, display] = await screen.prints(/^(\d+)\n/);
  const port = await freePort();
  sandbox.spawn(findProgram("WebKitWebDriver"), [`--port=${port}`], { env: { DISPLAY: `:${display}` } });
  const call = async (method, path, body) => {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, { method, body: JSON.stringify(body) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`${path}: ${value.error} ${value.message}`);
    return value;
  };
  await until(() => call("GET", "/status").catch(() => false), "WebKitWebDriver");
  const { sessionId } = await call("POST", "/session", {
    capabilities: { alwaysMatch: { timeouts: { implicit: 30_000 } } },
  });
  const session = `/session/${sessionId}`;
  sandbox.defer(() => call("DELETE", session));
  const find = async (value) => {
    const found = await call("POST", `${session}/element`, { using: "xpath", value });
    return `${session}/element/${Object.values(found)[0]}`;
  };
  return {
    open: (url) => call("POST", `${session}/url`, { url }),
    /** Runs a function in the page, and gives what it resolves to. */
    run: (work, ...args) => call("POST", `${session}/execute/sync`, { script: `return (${work})(...arguments)`, args }),
    reload: () => call("POST", `${session}/refresh`, {}),
    text: async (path) => call("GET", `${await find(path)}/text`),
    tap: async (name) => call("POST", `${await find(`//button[.="${name}"][@aria-disabled="false"]`)}/click`, {}),
  };
}
