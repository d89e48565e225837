import { resolve } from "node:path";
import * as v from "valibot";
import type { Change, Request } from "../../../shared/request.ts";
import { Arguments, serverIn } from "../../../shared/tool.ts";
import { patchedPaths, read, unseenChanges } from "../core/payload.ts";
import { detailsOf, type ToolCall } from "./messages.ts";

const Text = v.optional(v.string());
const Command = v.looseObject({ command: v.string(), cwd: Text, workdir: Text, description: Text });
const Fetch = v.looseObject({ url: v.string() });
const Plan = v.object({ plan: v.string() });

/** Sayso picks only the plain Allow, so an approved plan always leads to default mode. */
export const toDefaultMode = "After you approve, the agent goes on in its default mode.";

const pathsIn = (call: ToolCall): string[] => call.locations?.map(({ path }) => path) ?? [];

/** All that the editor is told of a call. */
export function describeCall(call: ToolCall): Record<string, unknown> {
  const diffs = call.content?.filter(({ type }) => type === "diff");
  const parts = {
    call: call.title,
    details: detailsOf(call),
    paths: pathsIn(call).join("\n"),
    changes: diffs?.length ? diffs : undefined,
    input: call.rawInput,
  };
  return Object.fromEntries(Object.entries(parts).filter(([, value]) => value));
}

/** A request that a device may see and deny, and that only the editor can allow. */
export function deskOnly(call: ToolCall, why: string): Request {
  const message = [call.title, detailsOf(call), `${why} Answer it in the editor.`].filter(Boolean).join("\n\n");
  return { kind: "notice", title: "Only the editor can allow this", message, deniable: true };
}

/** A change that comes with no diff. */
function unseenEdit(call: ToolCall): Request | undefined {
  const changes = unseenChanges([...patchedPaths(call.rawInput), ...pathsIn(call)]);
  if (changes.length === 0) return undefined;
  return { kind: "edit", tool: "Edit", changes, input: describeCall(call), policy: "alwaysAsk" };
}

function edit(call: ToolCall, folder: string): Request | undefined {
  const diffs = call.content?.filter((item) => item.type === "diff") ?? [];
  if (diffs.length === 0) return unseenEdit(call);
  const input = read(Arguments, call.rawInput) ?? {};
  // Agents send either the whole file or the piece that changes, and a replacement reads right for both.
  const changes = diffs.map(
    ({ path, oldText, newText }): Change =>
      oldText
        ? { type: "replace", path, replacements: [{ old: oldText, new: newText, all: input.replace_all === true }] }
        : { type: "write", path, content: newText },
  );
  // A patch that moves a file has a diff for only one of its two paths.
  const others = patchedPaths(input).filter(
    (named) => !diffs.some(({ path }) => resolve(folder, path) === resolve(folder, named)),
  );
  changes.push(...unseenChanges(others));
  const shown = new Set<unknown>(diffs.flatMap(({ path, oldText, newText }) => [path, oldText, newText]));
  const rest = Object.entries(input).filter(([, value]) => !shown.has(value));
  return { kind: "edit", tool: "Edit", changes, input: Object.fromEntries(rest) };
}

function knownRequest(call: ToolCall, folder: string): Request | undefined {
  switch (call.kind) {
    case "execute": {
      if (!v.is(Command, call.rawInput)) return undefined;
      const { command, cwd, workdir, description: says, ...input } = call.rawInput;
      const where = resolve(folder, cwd ?? workdir ?? "");
      if (where !== resolve(folder, workdir ?? where)) return deskOnly(call, "It names two folders to run in.");
      return {
        kind: "command",
        tool: "Bash",
        command,
        cwd: where,
        says,
        input,
        foreignShell: process.platform === "win32",
      };
    }
    case "edit":
      return edit(call, folder);
    case "delete":
    case "move":
      return unseenEdit(call);
    case "read": {
      const paths = pathsIn(call);
      return paths.length > 0 ? { kind: "read", tool: "Read", paths, input: describeCall(call) } : undefined;
    }
    case "fetch": {
      if (!v.is(Fetch, call.rawInput)) return undefined;
      const { url, ...input } = call.rawInput;
      return { kind: "fetch", tool: "WebFetch", url, input };
    }
    default:
      return undefined;
  }
}

/** Translates a call without any agent's dialect. */
export function callRequest(call: ToolCall, cwd: string, planning: boolean, allowLeadsToDefault: boolean): Request {
  if (call.kind === "switch_mode") {
    const plan = read(Plan, call.rawInput)?.plan ?? detailsOf(call);
    if (plan && planning && allowLeadsToDefault) return { kind: "plan", plan, fixed: true, leadsTo: toDefaultMode };
    return deskOnly(call, "It changes the agent's mode.");
  }
  const known = knownRequest(call, cwd);
  if (known) return known;
  const server = serverIn(call.name ?? "");
  if (call.name && server) return { kind: "tool", tool: call.name, server, input: describeCall(call) };
  if (planning) return deskOnly(call, "Sayso cannot tell whether it would end plan mode.");
  // It might be a shell or an editor under any name, so no grant may cover it.
  return { kind: "tool", tool: call.name ?? call.kind ?? "other", input: describeCall(call), policy: "alwaysAsk" };
}
