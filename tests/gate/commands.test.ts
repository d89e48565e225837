import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { checkRules } from "../../desktop/gate/rules/check.ts";
import { Sandbox } from "../support/sandbox.ts";
import { command, gateIn, plantProject } from "./project.ts";

// The cases in commands/ are model-labelled. A paragraph is a claim, a line of JSON with the setting and what to expect,
// and then one command a line, in which ⏎ is a line break and ‹202E› a code point.
const folder = join(import.meta.dirname, "commands");
const sandbox = new Sandbox();
plantProject(sandbox);
const gate = gateIn(sandbox);
afterAll(() => sandbox.close());

function spelled(line) {
  return line
    .replaceAll("⏎", "\n")
    .replaceAll("‹project›", sandbox.project)
    .replaceAll("‹sayso›", sandbox.env.SAYSO_HOME)
    .replace(/‹(\w+)›/g, (_, code) => String.fromCodePoint(Number.parseInt(code, 16)));
}

describe.each(readdirSync(folder))("%s", (file) => {
  for (const paragraph of readFileSync(join(folder, file), "utf8").trim().split("\n\n")) {
    const [claim, setting, ...lines] = paragraph.split("\n");
    const { mode = "default", verdict, flag, ...prefixes } = JSON.parse(setting);
    const rules = Object.entries(prefixes).flatMap(([action, list]) => list.map((command) => ({ action, command })));

    test(claim, () => {
      const context = gate.context({ rules });
      const wrong = lines.flatMap((line) => {
        const judged = gate.judge(spelled(line), { mode, config: context.config });
        const kinds = judged.flags.map(({ kind }) => kind);
        const flagsFit = flag === undefined || (flag ? kinds.includes(flag) : kinds.length === 0);
        // In bypass only Deny and Ask rules stop a call, so the check that runs with no daemon must agree.
        const checked = checkRules(command(spelled(line)), context.config.rules, gate.place)?.verdict ?? "allow";
        const checkFits = mode !== "bypassPermissions" || checked === verdict;
        return judged.verdict === verdict && flagsFit && checkFits
          ? []
          : `${line} → ${judged.verdict} [${kinds}] ${judged.reason}`;
      });
      expect(wrong).toEqual([]);
    });
  }
});
