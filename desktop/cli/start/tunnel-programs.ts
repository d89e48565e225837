import { homedir } from "node:os";
import { join } from "node:path";
import which from "which";
import { SaysoError } from "../../client/error.ts";

export interface Tunnel {
  words(target: string): string[];
  env?: NodeJS.ProcessEnv;
  /** Where the program may be when it is not on the PATH. */
  fallbackPaths: string[];
  address: RegExp;
  /** For a program that names its address before it is connected: the line that says that it now is. */
  connected?: RegExp;
  /** How long a new name takes to reach DNS. A lookup before then can be cached as a miss for 30 minutes. */
  dnsDelayMs: number;
  /** A line that the user must act on before the tunnel opens. */
  needsAction?: RegExp;
  /** A line that means that the address is permanently gone, though the program keeps trying. */
  lost?: RegExp;
  hasStableAddress: boolean;
  howToInstall(): string;
  fix: string;
}

const TAILSCALE_APP = "Applications/Tailscale.app/Contents/MacOS/Tailscale";
const localCloudflared = join(homedir(), ".local", "bin", "cloudflared");

function howToInstallCloudflared(): string {
  if (process.platform === "darwin") return "To install it, run:\n  brew install cloudflared";
  if (process.platform === "win32") return "To install it, run:\n  winget install --id Cloudflare.cloudflared";
  const processor = { x64: "amd64", ia32: "386" }[process.arch as string] ?? process.arch;
  const release = `https://github.com/cloudflare/cloudflared/releases/latest/download/cloudflared-linux-${processor}`;
  const path = "~/.local/bin/cloudflared";
  return `To install it, run:\n  curl -fL --create-dirs -o ${path} ${release} && chmod +x ${path}`;
}

const tunnels: Record<string, Tunnel> = {
  tailscale: {
    // Without --bg, what is served ends with the program, so the tailnet's configuration is left as it was.
    words: (target) => ["serve", target],
    // Away from a terminal, as under launchd, the Mac app's program would otherwise open its window.
    env: { TAILSCALE_BE_CLI: "1" },
    fallbackPaths: process.platform === "darwin" ? [join("/", TAILSCALE_APP), join(homedir(), TAILSCALE_APP)] : [],
    address: /https:\/\/[\w.-]+\.ts\.net(:\d+)?(?=[/\s]|$)/,
    dnsDelayMs: 0,
    needsAction: /not enabled|To enable|https:\/\/login\./,
    hasStableAddress: true,
    howToInstall: () => "Install it from https://tailscale.com/download",
    fix: "Sign in with `tailscale up`. On Linux, also run once: sudo tailscale set --operator=$USER",
  },
  cloudflared: {
    // Its default, QUIC, needs UDP, which many networks block.
    words: (target) => ["tunnel", "--no-autoupdate", "--protocol", "http2", "--url", target],
    fallbackPaths: [localCloudflared],
    // Its errors name api.trycloudflare.com.
    address: /https:\/\/(?!api\.)[\w-]+\.trycloudflare\.com/,
    connected: /Registered tunnel connection/,
    dnsDelayMs: 6000,
    // Cloudflare drops a quick tunnel that has been away for a while, as when a laptop sleeps.
    lost: /Unauthorized: (Tunnel not found|Failed to get tunnel)/,
    hasStableAddress: false,
    howToInstall: howToInstallCloudflared,
    fix: "Check that this network allows outgoing connections to port 7844, and that there is no config.yaml in ~/.cloudflared.",
  },
};

export const tunnelNames: string[] = Object.keys(tunnels);

export function tunnelNamed(name: string): Tunnel {
  const tunnel = tunnels[name];
  if (!tunnel) throw new SaysoError(`There is no tunnel named ${name}. Use one of: ${tunnelNames.join(", ")}.`);
  return tunnel;
}

/** The path of a tunnel's program, if it is installed. */
export async function findTunnel(name: string): Promise<string | undefined> {
  const found = await Promise.all(
    [name, ...tunnelNamed(name).fallbackPaths].map((place) => which(place, { nothrow: true })),
  );
  return found.find((path) => path !== null);
}

export function notInstalled(name: string): string {
  return `${name} is not installed. ${tunnelNamed(name).howToInstall()}`;
}
