import type { Command } from "commander";
import { findHome } from "../../client/home.ts";
import { installService, removeService } from "../service/index.ts";
import { withExamples } from "../usage.ts";

export function define(command: Command): void {
  command
    .summary("start Sayso at each login")
    .description(
      "Runs Sayso as a service of your own user, under systemd or launchd, with the settings of its last start.",
    );
  const installing = command
    .command("install")
    .description("Install the service and start it. Run it again after you move Sayso, or change your PATH or proxy.")
    .action(() => installService(findHome()));
  const removing = command.command("remove").description("Stop the service and remove it.").action(removeService);
  withExamples(command, { "sayso service install": "", "sayso service remove": "" });
  withExamples(installing, { "sayso service install": "" });
  withExamples(removing, { "sayso service remove": "" });
}
