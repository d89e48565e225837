import { isQuickTunnel } from "../../../shared/link/move.ts";
import type { Home, Status } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import type { Finding } from "../../agents/agent.ts";
import { readSettings, type Settings } from "../../daemon/settings.ts";
import { countdown } from "../deploy/countdown.ts";
import { hasService } from "../service/index.ts";
import { hasCommand } from "../start/command.ts";
import { findTunnel, tunnelNamed } from "../start/tunnel-programs.ts";
import { bad, good } from "./finding.ts";

async function checkSettings(
  { tunnel, relay, publicUrl, temporary, lapsed }: Settings,
  status?: Status,
): Promise<Finding[]> {
  const findings: Finding[] = [];
  if (tunnel && !(await findTunnel(tunnel))) {
    findings.push(bad(`Sayso is set to use ${tunnel}, which is not installed.`, tunnelNamed(tunnel).howToInstall()));
  }
  const awaited = temporary?.find(({ url, unclaimed }) => url === relay && unclaimed);
  if (awaited && awaited.claimBy > Date.now()) {
    findings.push(bad(countdown(awaited.claimBy), "Run `sayso deploy --claim`, and open the link."));
  } else if (awaited) {
    const fix = "Keep Sayso running and online for five minutes. It finds out, and says so.";
    findings.push(
      bad("The time to claim the temporary address is up, and Sayso does not yet know whether it was claimed.", fix),
    );
  }
  // A running daemon lists the lapse among its own problems.
  if (lapsed && !status) findings.push(bad(lapsed));
  if (relay && status && status.relay.url !== (publicUrl ?? relay)) {
    const restart = hasService() ? "Run: sayso service install" : "Stop Sayso, and run: sayso start";
    findings.push(bad(`Sayso is set to use ${relay}, but is still running at ${status.relay.url}.`, restart));
  }
  return findings;
}

/** Devices whose app came from an earlier quick tunnel. They still work, so they are not failures. */
function devicesWithoutUpdates({ devices, appUrl }: Status): Finding[] {
  const move = "To move it, run `sayso pair` at an address that lasts, and install the app from that link.";
  return devices
    .filter((device) => isQuickTunnel(device.appUrl) && device.appUrl !== appUrl && !device.moveCode)
    .map(({ name }) => good(`${name} has followed Sayso from a quick tunnel, and its app gets no updates. ${move}`));
}

/** How phones reach this desktop, and how Sayso is installed on it. */
export async function checkHosting(home: Home, status: Status | undefined): Promise<Finding[]> {
  const findings = status ? devicesWithoutUpdates(status) : [];
  if (!(await hasCommand())) {
    findings.push(good("There is no sayso command on the PATH. To install it, run: npm start -- --guide"));
  }
  try {
    return [...(await checkSettings(readSettings(home), status)), ...findings];
  } catch (error) {
    return [bad(`Sayso's settings cannot be read: ${messageOf(error)}`), ...findings];
  }
}
