import type { Command } from "commander";
import type { GrantView } from "../../../shared/run.ts";
import { callDaemon } from "../daemon.ts";
import { ago, printJson, printTable, say } from "../terminal/output.ts";
import { withExamples } from "../usage.ts";

function printGrants(grants: GrantView[]): void {
  if (grants.length === 0) {
    say("There are no grants. “Allow more…” on a card makes one.");
    return;
  }
  printTable(
    ["ID", "SCOPE", "PROJECT", "BY", "MADE", "USES", "COVERS"],
    grants.map(({ id, scope, project, device, at, uses, covers }) => [
      id,
      scope,
      project,
      device,
      ago(at),
      String(uses),
      covers,
    ]),
  );
}

export function define(command: Command): void {
  command
    .summary("list and remove the grants made with “Allow more…”")
    .description("Lists the grants: what “Allow more…” has allowed for a session, or permanently in a project.")
    .option("--json", "print the list as JSON")
    .action(async ({ json }: { json?: boolean }) => (json ? printJson : printGrants)(await callDaemon("grants", {})));
  const removing = command
    .command("remove <id...>")
    .description("Remove grants. This takes effect immediately.")
    .action(async (ids: string[]) => {
      for (const id of ids) {
        const { covers, stillCoveredBy = [] } = await callDaemon("grants/remove", { id });
        say(`Removed: ${covers}`);
        for (const other of stillCoveredBy) say(`  Some or all of its calls are still allowed by: ${other}`);
      }
    });
  const removal = { "sayso grants remove ID": "with an id from the list" };
  withExamples(command, { "sayso grants": "", ...removal });
  withExamples(removing, removal);
}
