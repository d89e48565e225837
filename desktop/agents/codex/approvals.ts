import * as v from "valibot";
import type { Call, Change, Decision } from "../../../shared/request.ts";
import { mcpTool } from "../../../shared/tool.ts";
import { mustRead, UnreadableError } from "../core/payload.ts";
import { type Context, deskNotice, type FileChange, type TerminalPrompt, Text } from "./messages.ts";
import type { Response } from "./methods.ts";
import { isSandboxed } from "./settings.ts";

const Approval = v.looseObject({ itemId: v.string(), reason: Text, environmentId: Text });

/** Fields that do not change what an approval lets Codex do. */
const harmlessFields = [
  "threadId",
  "turnId",
  "startedAtMs",
  "approvalId",
  "availableDecisions",
  "commandActions",
  "proposedExecpolicyAmendment",
  "proposedNetworkPolicyAmendments",
  "itemId",
  "reason",
];

/**
 * What every approval has. A field that nothing else shows, such as extra permissions, another machine or one that a
 * newer Codex added, goes on the card as it is, and keeps any grant from answering.
 */
function callFrom(
  approval: v.InferOutput<typeof Approval>,
  shown: string[],
  { settings }: Context,
): Pick<Call, "says" | "input" | "policy" | "leavesSandbox" | "stoppable"> {
  const known = [...harmlessFields, ...shown, ...(approval.environmentId === "local" ? ["environmentId"] : [])];
  const rest = Object.entries(approval).filter(([name, value]) => value != null && !known.includes(name));
  return {
    says: approval.reason ?? undefined,
    // Even a call that starts in the sandbox may leave it: once approved, it is run again outside if the sandbox stops it.
    leavesSandbox: isSandboxed(settings),
    stoppable: true,
    ...(rest.length > 0 && { input: Object.fromEntries(rest), policy: "alwaysAsk" }),
  };
}

function approvalReply(decision: Decision): Response | undefined {
  if (decision.kind === "deny") return { decision: decision.stop ? "cancel" : "decline" };
  return decision.kind === "allow" ? { decision: "accept" } : undefined;
}

/** A shell from anywhere else could be the agent's own program under a shell's name, so it stays on the card. */
const wrapper = /^(?:\/usr|\/usr\/local|\/opt\/homebrew|\/run\/current-system\/sw)?\/bin\/(?:bash|zsh|sh|dash) -l?c /;

/** The three ways in which Codex quotes a part of a word. None of them expands anything. */
const quotedPart = /'([^']*)'|"([^"\\$`]*(?:\\["\\$`][^"\\$`]*)*)"|([\w%+,./:=@\]-]+)/gy;

/** The script inside Codex's `/bin/bash -lc '…'`. Anything that is not exactly that is left whole. */
export function unwrap(command: string): string {
  const start = wrapper.exec(command)?.[0].length;
  if (start === undefined) return command;
  let end = start;
  let script = "";
  for (const [whole, single, double, bare] of command.slice(start).matchAll(quotedPart)) {
    end += whole.length;
    script += single ?? bare ?? double?.replace(/\\(.)/g, "$1");
  }
  return end === command.length && script ? script : command;
}

const CommandApproval = v.looseObject({
  ...Approval.entries,
  kind: v.optional(v.string(), "command"),
  command: Text,
  cwd: Text,
  networkApprovalContext: v.nullish(v.object({ host: v.string(), protocol: v.string() })),
});

/** The model gives its reason when it asks to leave the sandbox. Codex writes one for its rules, and none for its check. */
function forcedBy(reason: string | null | undefined, { settings }: Context): string | undefined {
  if (reason) return /^`.*` requires approval/s.test(reason) ? "One of your Codex rules asks about this." : undefined;
  return settings.approvalPolicy === "untrusted" ? undefined : "Codex's own safety check asks about this.";
}

export function commandPrompt(method: string, params: unknown, context: Context): TerminalPrompt {
  const approval = mustRead(CommandApproval, method, params);
  const { kind, command, networkApprovalContext: network } = approval;
  const cwd = approval.cwd ?? undefined;
  if (network) {
    const url = `${network.protocol}://${network.host}`;
    const call = callFrom(approval, ["kind", "cwd", "networkApprovalContext"], context);
    return { request: { kind: "fetch", tool: "WebFetch", url, cwd, ...call }, replyFor: approvalReply };
  }
  if (!command) throw new UnreadableError(`${method}: could not read command`);
  if (kind === "writeStdin") {
    const call = callFrom(approval, ["kind", "cwd"], context);
    return { request: { kind: "tool", tool: "write_stdin", cwd, ...call }, replyFor: approvalReply };
  }
  if (kind !== "command") throw new UnreadableError(`${method}: could not read kind`);
  const call = callFrom(approval, ["kind", "cwd", "command"], context);
  const forced = forcedBy(approval.reason, context);
  return {
    request: { kind: "command", tool: "Bash", command: unwrap(command), cwd, forced, ...call },
    replyFor: approvalReply,
    // With an id of its own, the approval is for one part of a command that is already running.
    itemId: approval.approvalId ? undefined : approval.itemId,
  };
}

export function changeFrom({ path, kind, diff }: FileChange): Change {
  if (kind.type === "add") return { type: "write", path, content: diff };
  if (kind.type === "delete") return { type: "delete", path };
  if (!kind.move_path) return { type: "patch", path, diff };
  const note = `\n\nMoved to: ${kind.move_path}`;
  return {
    type: "patch",
    path,
    movePath: kind.move_path,
    diff: diff.endsWith(note) ? diff.slice(0, -note.length) : diff,
  };
}

export function fileChangePrompt(method: string, params: unknown, context: Context): TerminalPrompt {
  const approval = mustRead(v.looseObject({ ...Approval.entries, grantRoot: Text }), method, params);
  const { itemId, grantRoot } = approval;
  if (grantRoot) {
    const notice = deskNotice(`Codex asks to write anywhere under ${grantRoot} for the rest of the session.`);
    const replyFor = (decision: Decision): Response | undefined =>
      decision.kind === "deny" ? approvalReply(decision) : undefined;
    return { request: { ...notice, deniable: true }, replyFor, itemId };
  }
  const item = context.items.find(({ id }) => id === itemId);
  if (item?.type !== "fileChange" || item.changes.length === 0) {
    throw new UnreadableError(`${method}: could not find the changes of itemId`);
  }
  const changes = item.changes.map(changeFrom);
  return {
    request: { kind: "edit", tool: "Edit", changes, ...callFrom(approval, [], context) },
    replyFor: approvalReply,
    itemId,
  };
}

const PermissionsApproval = v.looseObject({
  ...Approval.entries,
  cwd: v.string(),
  permissions: v.looseObject({
    fileSystem: v.nullish(
      v.looseObject({
        write: v.nullish(v.array(v.string())),
        entries: v.nullish(v.array(v.looseObject({ access: v.string(), path: v.looseObject({ path: Text }) }))),
      }),
    ),
  }),
});

/** A wider sandbox for the rest of the turn. Permission to write is sent as an edit, so that the gate judges those paths. */
export function permissionsPrompt(method: string, params: unknown, context: Context): TerminalPrompt {
  const approval = mustRead(PermissionsApproval, method, params);
  const { fileSystem } = approval.permissions;
  const permissions = Object.fromEntries(Object.entries(approval.permissions).filter(([, value]) => value != null));
  const shared = callFrom(approval, ["cwd", "permissions"], context);
  const call = {
    ...shared,
    tool: "request_permissions",
    cwd: approval.cwd,
    policy: "alwaysAsk" as const,
    input: { ...permissions, lasts: "until this turn ends", ...shared.input },
  };
  const entries = (fileSystem?.entries ?? []).filter(({ access }) => access === "write");
  // A pattern or a special name may stand for any place at all.
  const paths = new Set([...(fileSystem?.write ?? []), ...entries.map(({ path }) => path.path ?? "/")]);
  const detail = "Codex may write anything here, without asking again, until this turn ends.";
  const changes = [...paths].map((path): Change => ({ type: "opaque", path, detail }));
  return {
    request: changes.length > 0 ? { kind: "edit", changes, ...call } : { kind: "tool", ...call },
    replyFor: ({ kind }) =>
      kind === "allow" || kind === "deny"
        ? { permissions: kind === "allow" ? permissions : {}, scope: "turn" }
        : undefined,
  };
}

const Review = v.object({
  review: v.object({ status: v.string(), rationale: Text }),
  action: v.looseObject({
    type: v.string(),
    cwd: Text,
    command: Text,
    files: v.optional(v.array(v.string()), []),
    server: Text,
    toolName: Text,
  }),
});

function reviewedCall({ type, cwd, command, files, server, toolName }: v.InferOutput<typeof Review>["action"]): Call {
  const folder = { cwd: cwd ?? undefined };
  if (command) return { kind: "command", tool: "Bash", command: unwrap(command), ...folder };
  if (server && toolName) return { kind: "tool", tool: mcpTool(server, toolName), server };
  if (files.length === 0) return { kind: "tool", tool: type };
  return {
    kind: "edit",
    tool: "Edit",
    changes: files.map((path) => ({ type: "opaque", path, detail: "" })),
    ...folder,
  };
}

/** The call that Codex's automatic reviewer refused with no prompt, if it refused one. */
export function reviewerDenial(method: string, params: unknown): { call: Call; reason: string } | undefined {
  const { review, action } = mustRead(Review, method, params);
  if (review.status !== "denied") return undefined;
  return {
    call: reviewedCall(action),
    reason: `Codex's automatic reviewer refused it. ${review.rationale ?? ""}`.trim(),
  };
}
