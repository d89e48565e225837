import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startDesktop } from "../support/desktop.ts";
import { until } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { saysoOnTerminal } from "./desk.ts";
import { isRunning, pretendPlatform, standIn } from "./stand-in.ts";

// Both stand-ins start the program with only the environment that its file gives.
const supervises = `const pidFile = own + ".pid";
function stop() {
  if (!fs.existsSync(pidFile)) return false;
  const pid = Number(fs.readFileSync(pidFile, "utf8"));
  // As the real ones do, it waits for the program to end, and so to give up its lock and its port.
  try {
    process.kill(pid, "SIGKILL");
    while (!/^State:\\sZ[^]*^Threads:\\s1$/m.test(fs.readFileSync("/proc/" + pid + "/status", "utf8")));
  } catch {}
  fs.rmSync(pidFile);
  return true;
}
function start([program, ...rest], variables) {
  const { HOME, NODE_OPTIONS, DBUS_SYSTEM_BUS_ADDRESS } = process.env;
  const env = { HOME, NODE_OPTIONS, DBUS_SYSTEM_BUS_ADDRESS, ...Object.fromEntries(variables) };
  const child = require("node:child_process").spawn(program, rest, { env, stdio: "ignore", detached: true });
  fs.writeFileSync(pidFile, String(child.pid));
  child.unref();
}
`;

/** By systemctl(1), and the quoting rules of systemd.syntax(7) and systemd.service(5). */
const systemctl = `${supervises}
if (process.env.STAND_IN === "no-bus") {
  console.error("Failed to connect to bus: No medium found");
  process.exit(1);
}
if (words[1] === "disable" || words[1] === "restart") stop();
if (words[1] === "restart") {
  const unit = fs.readFileSync(process.env.HOME + "/.config/systemd/user/" + words[2], "utf8");
  const read = (line) => line.match(/"(\\\\.|[^"])*"/g).map((word) => JSON.parse(word).replace(/%(.)/g, (_, one) => (one === "%" ? one : "?")));
  start(read(unit.match(/^ExecStart=.*/m)[0]), unit.match(/^Environment=.*/gm).map((line) => read(line)[0].split(/=(.*)/, 2)));
}`;

/** By launchctl(1) and launchd.plist(5). */
const launchctl = `${supervises}
if (words[0] === "print") process.exit(fs.existsSync(pidFile) ? 0 : 113);
if (words[0] === "bootout") process.exit(stop() ? 0 : 3);
if (fs.existsSync(pidFile)) process.exit(5);
const list = fs.readFileSync(words[2], "utf8");
const texts = (part) => [...part.matchAll(/<(?:string|key)>([^<]*)</g)].map(([, text]) => text.replace(/&#(\\d+);/g, (_, code) => String.fromCharCode(code)));
const variables = texts(list.match(/EnvironmentVariables<.key>\\s*<dict>(.*?)<.dict>/s)[1]);
start(texts(list.match(/<array>.*<.array>/s)[0]), variables.flatMap((name, at) => (at % 2 ? [] : [[name, variables[at + 1]]])));`;

/** A machine on which Sayso has been started once, and whose state is in a folder with an awkward name. */
async function machine(name, script) {
  const sandbox = scratch();
  sandbox.env.SAYSO_HOME = join(sandbox.folder, 'a "100%" $home & <co>');
  const calls = standIn(sandbox, name, script);
  const lingers = standIn(sandbox, "loginctl", 'if (process.env.STAND_IN === "no-linger") process.exit(1);');
  const pidFile = join(sandbox.bin, `${name}.pid`);
  sandbox.defer(() => {
    const pid = existsSync(pidFile) && Number(readFileSync(pidFile, "utf8"));
    if (pid && isRunning(pid)) process.kill(pid, "SIGKILL");
  });
  const desktop = await startDesktop(sandbox);
  const unit = join(sandbox.home, ".config", "systemd", "user", "sayso.service");
  const said = (list) => list().map(({ words }) => words.join(" "));
  return { sandbox, desktop, unit, calls: () => said(calls), lingers: () => said(lingers) };
}

async function installsAndRemoves({ sandbox, desktop }, file) {
  await desktop.kill("SIGTERM");
  expect(await sandbox.sayso(["service", "install"])).toMatchObject({ code: 0, stderr: "" });
  const first = await sandbox.json("status");
  expect(first.appUrl).toBe(desktop.url);
  expect(statSync(file).mode & 0o077).toBe(0);

  expect((await sandbox.sayso(["service", "install"])).stdout).toContain("will start at each login");
  const { pid } = await sandbox.json("status");
  expect(pid).not.toBe(first.pid);

  expect((await sandbox.sayso(["service", "remove"])).code).toBe(0);
  await until(() => !isRunning(pid));
  expect(existsSync(file)).toBe(false);
  expect(await sandbox.sayso(["service", "remove"])).toMatchObject({ code: 0, stdout: "No service is installed.\n" });
}

test("under systemd, install runs Sayso as it was last started and outlives a logout; remove undoes it", async () => {
  const linux = await machine("systemctl", systemctl);
  await installsAndRemoves(linux, linux.unit);
  expect(linux.calls()).toContain("--user enable sayso.service");
  expect(linux.calls().at(-1)).toBe("--user disable --now sayso.service");
  expect(linux.lingers()).toContain("enable-linger");
});

test("under launchd, install runs Sayso as it was last started; remove undoes it", async () => {
  const mac = await machine("launchctl", launchctl);
  pretendPlatform(mac.sandbox, "darwin");
  const file = join(mac.sandbox.home, "Library", "LaunchAgents", "local.sayso.plist");
  await installsAndRemoves(mac, file);
  expect(mac.calls()).toContain(`bootstrap gui/${process.getuid()} ${file}`);
});

test("the unit carries the proxy and no other secret, and what is left to do is said", async () => {
  const { sandbox, desktop, unit } = await machine("systemctl", systemctl);
  const env = { STAND_IN: "no-linger", https_proxy: "http://127.0.0.1:9", ANTHROPIC_API_KEY: "dummy" };
  const { code, stdout } = await sandbox.sayso(["service", "install"], { env });
  expect(code).toBe(0);
  expect(stdout).toContain("sudo loginctl enable-linger");
  expect(stdout).toContain(`already running, as process ${desktop.daemon.child.pid}`);
  expect(readFileSync(unit, "utf8")).toContain('Environment="https_proxy=http://127.0.0.1:9"');
  expect(readFileSync(unit, "utf8")).not.toContain("dummy");
});

test("where there is no systemd, install says what to do instead and leaves nothing", async () => {
  const { sandbox, unit } = await machine("systemctl", systemctl);
  const { code, stderr } = await sandbox.sayso(["service", "install"], { env: { STAND_IN: "no-bus" } });
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/Failed to connect to bus[\s\S]*tmux/) });
  expect(existsSync(unit)).toBe(false);
});

test("a start on a terminal with new flags takes over from the service, which is left ready to take back", async () => {
  const { sandbox, desktop, calls } = await machine("systemctl", systemctl);
  await desktop.kill("SIGTERM");
  await sandbox.sayso(["service", "install"]);
  expect((await sandbox.sayso(["start", "--local"])).stderr).toContain("already running");
  const terminal = await saysoOnTerminal(sandbox, ["start", "--no-guide", "--public-url", "https://sayso.example.com"]);
  await terminal.shows("hands it over to the service");
  expect(await sandbox.json("status")).toMatchObject({ pid: terminal.pid, appUrl: "https://sayso.example.com" });
  expect(calls().slice(-2)).toEqual(["--user enable sayso.service", "--user restart sayso.service"]);
});
