import { agents } from "../../../shared/agents.ts";
import type { Mode } from "../../../shared/mode.ts";
import type { RunReport } from "../../../shared/run.ts";
import type { Settings, ThreadInfo } from "./messages.ts";

export const TITLE = agents.codex.name;

const sandboxNames: Record<string, string> = {
  readOnly: "read-only",
  workspaceWrite: "workspace-write",
  dangerFullAccess: "full access",
  externalSandbox: "external sandbox",
};

/** Without a sandbox of its own Codex runs nearly everything unasked, whatever its approval policy. */
export function isSandboxed({ sandboxPolicy }: Settings): boolean {
  return sandboxPolicy.type === "readOnly" || sandboxPolicy.type === "workspaceWrite";
}

export function isPlanning({ collaborationMode }: Settings): boolean {
  return collaborationMode?.mode === "plan";
}

const isReviewed = ({ approvalsReviewer }: Settings): boolean => (approvalsReviewer ?? "user") !== "user";

/** The sandbox and the approval policy, in Codex's words. */
export function describePermissions(settings: Settings): string {
  const { sandboxPolicy, approvalPolicy } = settings;
  if (settings.areAssumed) return "permissions not known yet";
  const policy = typeof approvalPolicy === "string" ? approvalPolicy : "granular";
  const approvals = policy === "never" ? "never asks" : isReviewed(settings) ? "auto-review" : policy;
  return `${sandboxNames[sandboxPolicy.type] ?? sandboxPolicy.type}, ${approvals}`;
}

export function nearestMode(settings: Settings): Mode {
  return isPlanning(settings) ? "plan" : permissionsMode(settings);
}

/** The nearest mode to the sandbox and the approval policy, which Plan mode leaves as they are. */
export function permissionsMode(settings: Settings): Mode {
  if (!isSandboxed(settings)) return "bypassPermissions";
  if (isReviewed(settings)) return "auto";
  return settings.sandboxPolicy.type === "workspaceWrite" ? "acceptEdits" : "default";
}

/**
 * Codex tells a session's settings only after its first turn. Until then they are taken to be its usual ones. Sayso
 * reads the real ones before it sends a message, and refuses it if they are looser.
 */
export function assumedSettings({ cwd }: ThreadInfo): Settings {
  return { cwd, model: "", approvalPolicy: "on-request", sandboxPolicy: { type: "workspaceWrite" }, areAssumed: true };
}

function coverageOf(settings: Settings): string {
  const unseen = "never reach Sayso. Deny and Ask rules apply to them once you have trusted Sayso's hook in Codex";
  if (!isSandboxed(settings)) return `Codex has no sandbox here, so nearly all commands and edits ${unseen}.`;
  if (settings.approvalPolicy === "never") return `Codex never asks for approval here. Commands and edits ${unseen}.`;
  const reviewed = isReviewed(settings) ? ", or that its automatic reviewer decides," : "";
  return `Codex's prompts reach Sayso. Calls that its sandbox or its own rules let through${reviewed} ${unseen}.`;
}

export function reportOf(settings: Settings): Pick<RunReport, "cwd" | "coverage" | "control"> {
  const label = `${isPlanning(settings) ? "plan, " : ""}${describePermissions(settings)}`;
  return {
    cwd: settings.cwd,
    coverage: coverageOf(settings),
    control: { type: "attached", mode: nearestMode(settings), label },
  };
}
