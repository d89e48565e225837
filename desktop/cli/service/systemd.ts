import { homedir } from "node:os";
import { join } from "node:path";
import { messageOf } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { runOrThrow, type ServiceSystem, serviceEnvironment, serviceWords } from "./system.ts";

const unit = "sayso.service";

/** systemd takes C's escapes inside quotes, as JSON does, and reads % as a specifier. */
const quoted = (text: string): string => JSON.stringify(text).replaceAll("%", "%%");

async function systemctl(...words: string[]): Promise<void> {
  await runOrThrow("systemctl", "--user", ...words).catch((error) => {
    const fix = "Where there is no systemd for your user, as in most containers, run `sayso start` in tmux instead.";
    throw new SaysoError(`${messageOf(error)}\n${fix}`);
  });
}

export const systemd: ServiceSystem = {
  path: join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "systemd", "user", unit),
  contents: (home) => `[Unit]
Description=Sayso
StartLimitIntervalSec=0

[Service]
ExecStart=${serviceWords.map((word) => quoted(word).replaceAll("$", "$$$$")).join(" ")}
${serviceEnvironment(home)
  .map(([name, value]) => `Environment=${quoted(`${name}=${value}`)}`)
  .join("\n")}
Restart=on-failure
RestartSec=5

[Install]
WantedBy=default.target
`,
  async start() {
    await systemctl("daemon-reload");
    await systemctl("enable", unit);
    await systemctl("restart", unit);
    return runOrThrow("loginctl", "enable-linger").then(
      () => undefined,
      (error) =>
        `${messageOf(error)}\nSayso will stop when you log out, until you run: sudo loginctl enable-linger $USER`,
    );
  },
  stop: () => systemctl("disable", "--now", unit),
  logs: () => "journalctl --user --unit sayso",
};
