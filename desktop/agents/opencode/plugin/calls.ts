import { resolve } from "node:path";
import * as v from "valibot";
import type { Call } from "../../../../shared/request.ts";
import { Arguments, mcpTool } from "../../../../shared/tool.ts";
import { patchedPaths, read, unseenChanges } from "../../core/payload.ts";
import { mcpPrefix } from "../permissions.ts";
import { changesOf } from "./changes.ts";
import type { ToolCall } from "./events.ts";

const Text = v.optional(v.string());
const Command = v.looseObject({ command: v.string(), workdir: Text, description: Text });
const Read = v.looseObject({ filePath: v.string() });
const Search = v.looseObject({ path: Text });
const Fetch = v.looseObject({ url: v.string() });
const WebSearch = v.looseObject({ query: v.string() });
const Task = v.looseObject({ prompt: v.string(), description: Text });

const editors = ["edit", "write", "apply_patch"];

/** The folder that opencode's tools run in, and the names of the MCP servers in its settings. */
export interface CallContext {
  cwd: string;
  servers: string[];
}

/** The name that opencode's permission rules have for a tool. */
export function permissionOf({ tool }: ToolCall): string {
  return editors.includes(tool) ? "edit" : tool;
}

/** Tools get the names that they have under other agents, so that one rule serves them all. */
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
  const [server] = servers.filter((name) => tool.startsWith(mcpPrefix(name))).sort((a, b) => b.length - a.length);
  // A grant of a shell or an editor as a whole tool would cover every command or every edit.
  if (tool === "bash" || editors.includes(tool)) return { kind: "tool", tool, input, policy: "alwaysAsk" };
  if (!server) return { kind: "tool", tool, input };
  return { kind: "tool", tool: mcpTool(server, tool.slice(mcpPrefix(server).length)), server, input };
}

/** Translates one of opencode's tool calls. `metadata` comes with its permission request, and holds an edit's diff. */
export function translateCall(call: ToolCall, { cwd, servers }: CallContext, metadata = {}): Call | undefined {
  const changes = changesOf(call, metadata);
  if (changes) return { kind: "edit", tool: call.tool === "write" ? "Write" : "Edit", cwd, changes };
  return builtIn(call, cwd) ?? otherTool(call, servers);
}
