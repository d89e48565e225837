import type { Home } from "../../../shared/socket.ts";
import { readConfigText } from "../../workspace/config-file.ts";
import { locate } from "../../workspace/locate.ts";
import { RuleCheck, type RuleSource } from "./rules.ts";

/** The rule check for an adapter that has Node's file system. The rest of the core must run without Node. */
export function nodeRuleCheck(
  home: Pick<Home, "folder" | "config">,
  cwd: () => string,
  spellTool?: RuleSource["spellTool"],
): RuleCheck {
  return new RuleCheck({ readConfig: () => readConfigText(home.config), locate: () => locate(cwd(), home), spellTool });
}
