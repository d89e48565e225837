import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** The programs that the tests drive, and the Debian package of each. */
const programs = {
  git: "git",
  tmux: "tmux",
  zsh: "zsh",
  chromium: "chromium",
  "firefox-esr": "firefox-esr",
  WebKitWebDriver: "webkit2gtk-driver",
  "xvfb-run": "xvfb xauth",
  caddy: "caddy",
};

const isInstalled = (program) => spawnSync("sh", ["-c", `command -v ${program}`]).status === 0;

function run(command) {
  console.log(`$ ${command}`);
  if (spawnSync(command, { cwd: import.meta.dirname, shell: true, stdio: "inherit" }).status !== 0) process.exit(1);
}

const missing = Object.keys(programs).filter((program) => !isInstalled(program));
if (missing.length > 0) {
  if (!isInstalled("apt-get")) {
    console.error(`The tests need these programs on the PATH: ${missing.join(", ")}. Install them and try again.`);
    process.exit(1);
  }
  console.log(`Installing what the tests drive: ${missing.join(", ")}`);
  const apt = `${process.getuid() === 0 ? "" : "sudo "}env DEBIAN_FRONTEND=noninteractive apt-get`;
  run(`${apt} update -qq`);
  run(`${apt} install -y -qq ${missing.map((program) => programs[program]).join(" ")}`);
}

const lock = readFileSync(join(import.meta.dirname, "package-lock.json"), "utf8");
const installed = join(import.meta.dirname, "node_modules", ".installed-lock.json");
if (!existsSync(installed) || readFileSync(installed, "utf8") !== lock) {
  console.log("Installing Claude Code, Codex, opencode, Gemini CLI, wrangler and the browser drivers under tests/");
  run("npm ci --no-audit --no-fund");
  writeFileSync(installed, lock);
}
