import { resolve } from "node:path";
import * as v from "valibot";
import { Arguments } from "../../../../shared/arguments.ts";
import { type Call, isCall } from "../../../../shared/request.ts";
import { mcpTool } from "../../../../shared/tool.ts";
import { read } from "../../payload.ts";
import { patchedPaths, unseenChanges } from "../../unseen.ts";
import { whyForced } from "../permissions.ts";
import { changesOf } from "./changes.ts";
import type { Permission, Rule, ToolCall } from "./events.ts";
import { deskOnly, type TerminalPrompt } from "./prompt.ts";

const Text = v.optional(v.string());
const Command = v.looseObject({ command: v.string(), workdir: Text, description: Text });
const Read = v.looseObject({ filePath: v.string() });
const Search = v.looseObject({ path: Text });
const Fetch = v.looseObject({ url: v.string() });
const WebSearch = v.looseObject({ query: v.string() });
const Task = v.looseObject({ prompt: v.string(), description: Text });

const editors = ["edit", "write", "apply_patch"];

export interface Surroundings {
  cwd: string;
  rules: Rule[] | undefined;
  /** The names of the MCP servers in opencode's settings. */
  servers: string[];
}

/** Tools take the names that they have in every other agent, so that one rule serves them all. */
function builtIn({ tool, args }: ToolCall, folder: string): Call | undefined {
  if (tool === "bash" && v.is(Command, args)) {
    const { command, workdir, description: says, ...input } = args;
    const cwd = resolve(folder, workdir ?? "");
    return { kind: "command", tool: "Bash", command, cwd, says, input, foreignShell: process.platform === "win32" };
  }
  if (tool === "read" && v.is(Read, args)) {
    const { filePath, ...input } = args;
    return { kind: "read", tool: "Read", paths: [filePath], input };
  }
  if ((tool === "glob" || tool === "grep") && v.is(Search, args)) {
    const { path, ...input } = args;
    return { kind: "read", tool: tool === "glob" ? "Glob" : "Grep", paths: [path ?? folder], input };
  }
  if (tool === "webfetch" && v.is(Fetch, args)) {
    const { url, ...input } = args;
    return { kind: "fetch", tool: "WebFetch", url, input };
  }
  if (tool === "websearch" && v.is(WebSearch, args)) {
    const { query, ...input } = args;
    return { kind: "webSearch", tool: "WebSearch", query, input };
  }
  if (tool === "task" && v.is(Task, args)) {
    const { prompt: task, description: says, ...input } = args;
    return { kind: "child", tool: "Task", task, says, input };
  }
  return undefined;
}

function otherTool({ tool, args }: ToolCall, servers: string[]): Call | undefined {
  const input = read(Arguments, args);
  if (!input) return undefined;
  const changes = tool === "apply_patch" ? unseenChanges(patchedPaths(input)) : [];
  if (changes.length > 0) return { kind: "edit", tool: "Edit", changes, input, policy: "alwaysAsk" };
  const prefixOf = (server: string): string => `${server.replace(/[^\w-]/g, "_")}_`;
  const [server] = servers.filter((name) => tool.startsWith(prefixOf(name))).sort((a, b) => b.length - a.length);
  // A grant of a shell or an editor as a whole tool would cover every command or every edit.
  if (tool === "bash" || editors.includes(tool)) return { kind: "tool", tool, input, policy: "alwaysAsk" };
  if (!server) return { kind: "tool", tool, input };
  return { kind: "tool", tool: mcpTool(server, tool.slice(prefixOf(server).length)), server, input };
}

/**
 * The card shows the whole call, whichever part of it opencode asks about: after a prompt for a folder outside the
 * project, there may be no other.
 */
function callFor(asked: Permission, call: ToolCall, { cwd, rules, servers }: Surroundings): Call | undefined {
  const own = editors.includes(call.tool) ? "edit" : call.tool;
  if (asked.permission !== own && asked.permission !== "external_directory") return undefined;
  const changes = changesOf(call, asked);
  const request: Call | undefined = changes
    ? { kind: "edit", tool: call.tool === "write" ? "Write" : "Edit", cwd, changes }
    : (builtIn(call, cwd) ?? otherTool(call, servers));
  return request && { ...request, forced: whyForced(asked.permission, asked.patterns, rules) };
}

function repeatedCall({ metadata }: Permission): Call {
  const forced = "opencode has seen the same call three times running, and asks whether to go on.";
  return { kind: "tool", tool: "doom_loop", input: metadata, forced, policy: "alwaysAsk" };
}

export function permissionPrompt(asked: Permission, call: ToolCall | undefined, around: Surroundings): TerminalPrompt {
  const known = asked.permission === "doom_loop" ? repeatedCall(asked) : call && callFor(asked, call, around);
  const about = `${asked.permission} (${asked.patterns.join(", ")})`;
  const request = known ?? deskOnly(`opencode asks for a permission that Sayso cannot show whole: ${about}.`, true);
  const refusal = { to: "permission", body: { reply: "reject" } } as const;
  return {
    request: { ...request, stoppable: true },
    refusal,
    answerFor(decision) {
      if (decision.kind === "allow" && isCall(request)) return { to: "permission", body: { reply: "once" } };
      if (decision.kind !== "deny") return undefined;
      // A rejection with no message ends the turn, which is for "Deny and stop" to do.
      const message = decision.reason || (decision.stop ? undefined : "No reason was given.");
      return { to: "permission", body: { reply: "reject", message } };
    },
    actionIn: ({ reply }) =>
      reply === "reject" ? "denied" : reply === "once" || reply === "always" ? "allowed" : undefined,
  };
}
