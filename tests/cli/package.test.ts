import { execFileSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, realpathSync, renameSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { Client } from "../../desktop/client/client.ts";
import { findHome } from "../../desktop/client/home.ts";
import { onboard } from "../agents/claude/launch.ts";
import { startModel } from "../agents/claude/model.ts";
import { findProgram } from "../support/browser.ts";
import { pairPhone } from "../support/phone.ts";
import { freePort, root, Sandbox, testBin } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

const INSTALL_MS = 600_000;
const NOBODY = 65534;
const isRoot = process.getuid() === 0;
const shelf = new Sandbox();
const sources = {};
const quietNpm = { npm_config_update_notifier: "false", npm_config_audit: "false", npm_config_prefer_offline: "true" };

/** How this machine reaches its registry, and none of its logins. */
const npmSettings = `${execFileSync("npm", ["config", "get", "registry", "cafile"])}`.replace(/^.*=null$/m, "");

const mibIn = (folder) => Number.parseInt(execFileSync("du", ["-sk", folder]), 10) / 1024;

function handOver(folder) {
  if (isRoot) execFileSync("chown", ["-hR", `${NOBODY}:${NOBODY}`, folder]);
}

async function succeeded(running) {
  running.child.stdin.end();
  const { code, stdout, stderr } = await running.exited;
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

/** Both packages come from a copy of the working tree. The git one has no dist/, so installing it builds one. */
beforeAll(async () => {
  const copy = shelf.project;
  const listed = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: root });
  for (const file of `${listed}`.split("\0").filter((file) => file && existsSync(join(root, file)))) {
    cpSync(join(root, file), join(copy, file));
  }
  const commit = "git init -q && git add -A && git -c user.name=Test -c user.email=test@example.com commit -qm Copy";
  await succeeded(shelf.spawn("sh", ["-c", commit]));
  cpSync(join(root, "dist"), join(copy, "dist"), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
  const packed = await succeeded(shelf.spawn(findProgram("npm"), ["pack", "--silent"], { env: quietNpm }));
  sources.pack = join(copy, packed.trim().split("\n").at(-1));
  sources.git = `git+file://${copy}`;
  handOver(shelf.folder);
}, INSTALL_MS);
afterAll(() => shelf.close());

/** A user who is not root, with their own Node, npm and Claude Code in a folder whose name has a space. */
function newUser(sandbox) {
  const user = {
    tools: join(sandbox.home, "my tools"),
    start(words, env) {
      const all = isRoot ? ["setpriv", `--reuid=${NOBODY}`, `--regid=${NOBODY}`, "--clear-groups", ...words] : words;
      const PATH = [join(user.tools, "bin"), "/usr/bin", "/bin"].join(delimiter);
      return sandbox.spawn("/usr/bin/env", all, { env: { PATH, ...quietNpm, ...env } });
    },
    run: (words, env) => succeeded(user.start(words, env)),
  };
  const bin = join(user.tools, "bin");
  mkdirSync(bin, { recursive: true });
  cpSync(process.execPath, join(bin, "node"));
  cpSync(realpathSync(join(testBin, "claude")), join(bin, "claude"));
  cpSync(dirname(dirname(realpathSync(findProgram("npm")))), join(user.tools, "lib", "node_modules", "npm"), {
    recursive: true,
  });
  symlinkSync("../lib/node_modules/npm/bin/npm-cli.js", join(bin, "npm"));
  writeFileSync(join(sandbox.home, ".npmrc"), npmSettings);
  return user;
}

const program = `import { openRun } from "sayso";
const run = await openRun({ agent: "Mine" });
// @ts-expect-error
const unused = () => openRun({ agent: "Mine", mode: "yolo" });
console.log(JSON.stringify(await run.gate({ kind: "command", tool: "Bash", command: "pwd" })));
await run.close();
`;

/** Installs Sayso globally for a new user, and starts it. */
async function install(sandbox, source) {
  const user = newUser(sandbox);
  handOver(sandbox.folder);
  await user.run(["npm", "install", "--global", source]);
  expect(mibIn(join(user.tools, "lib", "node_modules", "sayso"))).toBeLessThanOrEqual(30);
  const start = ["sayso", "start", "--port", `${await freePort()}`, "--no-guide"];
  const daemon = user.start(start);
  await daemon.prints(/Sayso is running/);
  expect((await user.start(["sayso", "doctor"]).exited).stdout).toContain("byte for byte");
  return { user, start, daemon };
}

test(
  "installed from a git URL by a user who is not root, Sayso builds, starts and serves its app",
  async () => void (await install(scratch(), sources.git)),
  INSTALL_MS,
);

test(
  "installed from npm pack by a user who is not root, Sayso does the main job, also after Node and it have moved",
  async () => {
    const sandbox = scratch();
    const model = await startModel(sandbox);
    onboard(sandbox, model);
    writeFileSync(join(sandbox.project, "package.json"), '{ "type": "module" }');
    for (const name of ["agent.js", "agent.ts"]) writeFileSync(join(sandbox.project, name), program);
    const { user, start, daemon } = await install(sandbox, sources.pack);
    const phone = await pairPhone({ sandbox, client: new Client(findHome(sandbox.env.SAYSO_HOME)) });
    await user.run(["sayso", "attach", "claude"]);

    async function approve(file) {
      model.script(`Make ${file}`, model.call("Bash", { command: `touch ${file}` }));
      const done = user.run(["claude", "--permission-mode", "default", "-p", `Make ${file}`], model.env);
      await phone.answer(await phone.card(`touch ${file}`), "allow");
      await done;
      expect(statSync(join(sandbox.project, file)).uid).not.toBe(0);
    }
    await approve("first");

    await user.run(["npm", "install", sources.pack]);
    expect(mibIn(join(sandbox.project, "node_modules"))).toBeLessThanOrEqual(30);
    expect(await user.run(["node", "agent.js"])).toBe('{"allowed":true}\n');
    const strictly = ["--noEmit", "--strict", "--module", "nodenext", "agent.ts"];
    await succeeded(sandbox.spawn("node", [join(root, "node_modules", "typescript", "bin", "tsc"), ...strictly]));

    await daemon.kill("SIGTERM");
    renameSync(user.tools, `${user.tools} 2`);
    user.tools += " 2";
    await user.start(start).prints(/Sayso is running/);
    await approve("second");
  },
  INSTALL_MS,
);
