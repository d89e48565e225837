import * as v from "valibot";

/** From the strictest to the loosest. */
export const modes = ["plan", "dontAsk", "default", "acceptEdits", "auto", "bypassPermissions"] as const;
export const Mode = v.picklist(modes);
export type Mode = v.InferOutput<typeof Mode>;

export function isLooser(mode: Mode, than: Mode): boolean {
  return modes.indexOf(mode) > modes.indexOf(than);
}

/** What a mode skips. Entering one of these takes a confirmation that says so. */
export const skippedIn: Partial<Record<Mode, string>> = {
  auto:
    "In auto mode, edits in the workspace and plain commands run without asking, and so does any script that they " +
    "start.\nFlagged calls, network clients, MCP tools, fetches and Ask rules still ask.",
  bypassPermissions:
    "In bypass mode, every edit, command, tool and fetch runs without asking: deletes, pushes, sudo and writes " +
    "outside the workspace too.\nOnly Deny rules, Ask rules and the guardrails still hold.",
};

/** The widest answer that a device may give, from the narrowest to the widest. */
export const accessLevels = ["view", "once", "session", "always"] as const;
export const AccessLevel = v.picklist(accessLevels);
export type AccessLevel = v.InferOutput<typeof AccessLevel>;

export const Scope = v.picklist(["session", "always"]);
export type Scope = v.InferOutput<typeof Scope>;
