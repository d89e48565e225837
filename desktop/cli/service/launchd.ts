import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Home } from "../../../shared/socket.ts";
import { messageOf, quoteWords } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { runOrThrow, type ServiceSystem, serviceEnvironment, serviceWords } from "./system.ts";

const label = "local.sayso";
const domain = `gui/${process.getuid?.()}`;
const path = join(homedir(), "Library", "LaunchAgents", `${label}.plist`);
const UNLOAD = { attempts: 100, pauseMs: 200 };

/** A terminal's permissions do not pass to a service, which needs its own to start from such a folder or to show a diff. */
const PRIVACY =
  "If macOS asks whether node may use Documents, Desktop or Downloads, allow it if Sayso or a project is in that folder.";

const logOf = (home: Home): string => join(home.folder, "service.log");
const string = (text: string): string =>
  `<string>${text.replace(/[&<>]/g, (one) => `&#${one.charCodeAt(0)};`)}</string>`;

function isLoaded(): Promise<boolean> {
  return runOrThrow("launchctl", "print", `${domain}/${label}`).then(
    () => true,
    () => false,
  );
}

async function stop(): Promise<void> {
  if (!(await isLoaded())) return;
  await runOrThrow("launchctl", "bootout", `${domain}/${label}`);
  // bootout may return while the job is still ending, and bootstrap fails until it has.
  for (let attempt = 0; attempt < UNLOAD.attempts && (await isLoaded()); attempt++) await sleep(UNLOAD.pauseMs);
}

export const launchd: ServiceSystem = {
  path,
  contents: (home) => `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key>${string(label)}
  <key>ProgramArguments</key>
  <array>${serviceWords.map(string).join("")}</array>
  <key>EnvironmentVariables</key>
  <dict>
${serviceEnvironment(home)
  .map(([name, value]) => `    <key>${name}</key>${string(value)}`)
  .join("\n")}
  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ProcessType</key>${string("Interactive")}
  <key>StandardOutPath</key>${string(logOf(home))}
  <key>StandardErrorPath</key>${string(logOf(home))}
</dict>
</plist>
`,
  async start() {
    await stop();
    await runOrThrow("launchctl", "bootstrap", domain, path).catch((error) => {
      const fix =
        "You must be logged in at the Mac's own screen, with Sayso allowed under Login Items in System Settings.";
      throw new SaysoError(`${messageOf(error)}\n${fix} Over SSH alone, run \`sayso start\` in tmux instead.`);
    });
    return PRIVACY;
  },
  stop,
  logs: (home) => quoteWords(["tail", logOf(home)]),
};
