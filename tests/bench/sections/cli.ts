import { commands, wholeLog } from "../wide/commands.ts";
import { compareSizes } from "../wide/compare.ts";

export const measure = (report, { quick }) =>
  compareSizes(report, quick ? 1 : 3, { CLI: commands, "`sayso log`, every line": wholeLog });
