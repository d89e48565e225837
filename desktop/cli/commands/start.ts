import { setFlagsFromString } from "node:v8";
import type { Command } from "commander";
import { readAddress } from "../../../shared/url.ts";
import { DEFAULT_PORT } from "../hosting.ts";
import type { Flags } from "../start/index.ts";
import { tunnelNames } from "../start/tunnel-programs.ts";
import { oneOf, readWith, wholeNumber, withExamples } from "../usage.ts";

/**
 * V8 sizes its heap for a busy server. After 200 approvals the daemon was measured at 95 MiB without these two
 * settings, and at 79 MiB with them. They must be set before its code is loaded.
 */
function keepHeapSmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
  setFlagsFromString("--optimize-for-size");
}

export function define(command: Command): void {
  const address = readWith(readAddress);
  command
    .summary("run Sayso in the foreground")
    .description(
      "Runs the daemon in the foreground, with a built-in relay on loopback unless --relay names one. It remembers " +
        "these settings. On a terminal, the first start guides you through connecting a phone and your agents.",
    )
    .option(
      "--port <number>",
      `the built-in relay's port (default: the last one used, or ${DEFAULT_PORT})`,
      wholeNumber(1, 65535),
    )
    .option("--tunnel <name>", `reach a phone through ${tunnelNames.join(" or ")}`, oneOf(tunnelNames))
    .option("--public-url <url>", "the HTTPS address of your reverse proxy in front of the relay", address)
    .option("--relay <url>", "use this relay; SAYSO_RELAY_KEY holds its operator key", address)
    .option("--app-url <url>", "where the app is served, when someone else runs the relay", address)
    .addOption(
      command
        .createOption("--local", "forget any tunnel, address or relay, and serve only this computer")
        .conflicts(["tunnel", "publicUrl", "relay", "appUrl"]),
    )
    .option("--guide", "repeat the guided set-up")
    .option("--no-guide", "ask nothing, and show no pairing link")
    .action(async (flags: Flags) => {
      keepHeapSmall();
      await (await import("../start/index.ts")).start(flags);
    });
  withExamples(command, {
    "sayso start": "with the settings of the last start",
    "sayso start --tunnel tailscale": "",
    "sayso start --public-url https://sayso.example.com": `behind a proxy that forwards to 127.0.0.1:${DEFAULT_PORT}`,
    "SAYSO_RELAY_KEY=… sayso start --relay https://relay.example.org --app-url https://app.example.com": "",
  });
}
