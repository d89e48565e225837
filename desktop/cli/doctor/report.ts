import { homedir, hostname, release } from "node:os";
import { version } from "../../../package.json";
import type { Home, Status } from "../../../shared/socket.ts";
import { oneLine } from "../../../shared/text.ts";
import { isLoopback } from "../../../shared/url.ts";
import type { Finding } from "../../agents/agent.ts";
import { maskSecrets } from "../../daemon/secrets.ts";
import { readSettings, type Settings } from "../../daemon/settings.ts";
import { statusIfRunning } from "../daemon.ts";
import { hasService } from "../service/index.ts";
import { ago } from "../terminal/output.ts";

const SERVICES = /\.(workers\.dev|trycloudflare\.com|ts\.net)$/;
const VARIABLES =
  /^((HTTPS?|ALL|NO)_PROXY|NODE_EXTRA_CA_CERTS|SAYSO_\w+|CLAUDE_CONFIG_DIR|CODEX_HOME|WSL_DISTRO_NAME)$/i;

/** An address says whose it is, and its path may hold a token, so only its kind is kept. */
function kindOfAddress(url: string): string {
  if (!URL.canParse(url)) return "[address]";
  return isLoopback(url) ? "[this computer]" : `[${SERVICES.exec(new URL(url).hostname)?.[1] ?? "other"} address]`;
}

function hostingOf({ tunnel, relay, publicUrl, temporary }: Settings): string {
  if (temporary?.some(({ url }) => url === relay)) return "a temporary Cloudflare deployment";
  if (tunnel) return `a ${tunnel} tunnel`;
  return relay ? `a relay at ${relay}` : publicUrl ? `a proxy at ${publicUrl}` : "this computer only";
}

function deviceLines({ devices }: Status): string[] {
  return devices.map(({ name, may, passkey, push, appUrl }) => {
    const pushes = `last push sent ${push.sentAt ? ago(push.sentAt) : "never"}, arrived ${push.arrivedAt ? ago(push.arrivedAt) : "never"}`;
    return `${name}: may ${may}${passkey ? ", with a passkey" : ""}; paired at ${appUrl} ; ${pushes}`;
  });
}

/** Replaces whole words only, and in one pass, so that a short name spoils neither other words nor a replacement. */
function replaceNames(text: string, names: [name: string | undefined, replacement: string][]): string {
  const known = new Map(names.flatMap(([name, replacement]) => (name ? [[name, replacement] as const] : [])));
  const patterns = [...known.keys()]
    .sort((a, b) => b.length - a.length)
    .map((name) => name.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  return text.replace(new RegExp(`(?<!\\w)(${patterns.join("|")})(?!\\w)`, "g"), (name) => known.get(name) ?? "");
}

/** What a bug report needs, with no key, address, card, or name of a person, a machine or a device. */
export async function bugReport(home: Home, findings: Finding[]): Promise<string> {
  const status = await statusIfRunning(home);
  // The findings already say so if the settings cannot be read.
  const settings = await Promise.resolve(home)
    .then(readSettings)
    .catch((): Settings => ({}));
  const variables = Object.keys(process.env).filter((name) => VARIABLES.test(name));
  const lines = [
    `Sayso ${version}, Node ${process.versions.node}, ${process.platform} ${release()} ${process.arch}`,
    `Reached through: ${hostingOf(settings)}`,
    `Service: ${hasService() ? "installed" : "not installed"}`,
    `Variables that are set: ${variables.sort().join(", ") || "none"}`,
    ...(status
      ? [`Cards waiting: ${status.waiting.length}. Runs: ${status.runs.length}.`, ...deviceLines(status)]
      : []),
    "",
    ...findings.map(({ ok, text }) => `${ok ? "ok  " : "FAIL"} ${oneLine(text, 1000)}`),
  ];
  const addresses = [settings.relay, settings.publicUrl, settings.appUrl, status?.appUrl, status?.relay.url];
  const anonymous = replaceNames(lines.join("\n").replace(/\b(https?|wss?):\/\/\S*[^\s.,:;)]/g, kindOfAddress), [
    [home.folder, "[Sayso's folder]"],
    [homedir(), "~"],
    [hostname(), "[machine]"],
    [status?.name, "[machine]"],
    // A network error names the host without the rest of its address.
    ...addresses.flatMap((url): [string, string][] => (url ? [[new URL(url).hostname, kindOfAddress(url)]] : [])),
    ...(status?.devices ?? []).map(({ name }, at): [string, string] => [name, `[device ${at + 1}]`]),
  ]);
  return maskSecrets(anonymous);
}
