import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** The programs that the tests drive, and the Debian package of each. */
const programs = {
  git: "git",
  ps: "procps",
  tmux: "tmux",
  zsh: "zsh",
  chromium: "chromium",
  "chromium-headless-shell": "chromium-headless-shell",
  "firefox-esr": "firefox-esr",
  WebKitWebDriver: "webkit2gtk-driver",
  "xvfb-run": "xvfb xauth",
  caddy: "caddy",
  openssl: "openssl",
};

const isInstalled = (program) => spawnSync("sh", ["-c", `command -v ${program}`]).status === 0;

function run(command, cwd = import.meta.dirname) {
  console.log(`$ ${command}`);
  if (spawnSync(command, { cwd, shell: true, stdio: "inherit" }).status !== 0) process.exit(1);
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

function installPackages(folder, what, flags = "") {
  const lock = readFileSync(join(folder, "package-lock.json"), "utf8");
  const installed = join(folder, "node_modules", ".installed-lock.json");
  if (existsSync(installed) && readFileSync(installed, "utf8") === lock) return;
  console.log(`Installing ${what} under tests/`);
  run(`npm ci --no-audit --no-fund ${flags}`, folder);
  writeFileSync(installed, lock);
}

installPackages(import.meta.dirname, "Claude Code, Codex, opencode, Gemini CLI, wrangler and the browser drivers");
const currentWrangler = join(import.meta.dirname, "wrangler");
installPackages(currentWrangler, "the current wrangler", "--ignore-scripts --loglevel=error");

const [major, minor] = process.versions.node.split(".").map(Number);
const isNodeTooOld = major < 22 || (major === 22 && minor < 19);
if (isNodeTooOld && !existsSync(join(currentWrangler, "node_modules", ".node", "bin", "node"))) {
  if (isInstalled("micromamba")) {
    run(
      'micromamba create -y -q -p "$PWD/node_modules/.node" --override-channels -c conda-forge "nodejs>=22.19,<23"',
      currentWrangler,
    );
  } else {
    console.error(
      "The tests of the current wrangler will fail. Run them on Node 22.19 or later, or install micromamba.",
    );
  }
}
