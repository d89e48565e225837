import type { Command } from "commander";
import { counted, oneLine } from "../../../shared/text.ts";
import type { Finding } from "../../agents/agent.ts";
import { findHome } from "../../client/home.ts";
import { paint, printJson, say, withSpinner } from "../terminal/output.ts";
import { withExamples } from "../usage.ts";

function printFindings(findings: Finding[]): void {
  for (const finding of findings) {
    console.log(`${finding.ok ? paint("green", "✓") : paint("red", "✗")} ${oneLine(finding.text, 1000)}`);
    if (!finding.ok) say(`  ${finding.fix}`);
  }
  const failures = findings.filter(({ ok }) => !ok).length;
  say(failures > 0 ? `\n${counted(failures, "problem")} to fix.` : "\nAll is well.");
}

export function define(command: Command): void {
  command
    .summary("find what is broken, and how to fix it")
    .description(
      "Checks the daemon, the relay, the app's files, each device's notifications and each agent. It changes " +
        "nothing, and exits with 1 if there is something to fix.",
    )
    .option("--json", "print the findings as JSON")
    .addOption(
      command.createOption("--report", "print what a bug report needs, with no key, address or name").conflicts("json"),
    )
    .action(async ({ json, report }: { json?: boolean; report?: boolean }) => {
      const { diagnose } = await import("../doctor/checks.ts");
      const findings = await withSpinner("Checking", diagnose());
      if (report) return say(await (await import("../doctor/report.ts")).bugReport(findHome(), findings));
      (json ? printJson : printFindings)(findings);
      if (findings.some(({ ok }) => !ok)) process.exitCode = 1;
    });
  withExamples(command, {
    "sayso doctor": "",
    "sayso doctor --report": "",
    "sayso doctor --json | jq '.[] | select(.ok | not)'": "",
  });
}
