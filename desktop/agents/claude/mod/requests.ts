import * as v from "valibot";
import { type Call, isCall, type Request } from "../../../../shared/request.ts";
import { argumentsWith, serverIn } from "../../../../shared/tool.ts";
import { payloadProblem } from "../../core/payload.ts";
import type { Check, Input, PermissionEvent } from "./api.ts";

export type ParsedRequest = { request: Request } | { problem: string };
type Reader = (tool: string, input: unknown) => ParsedRequest;

const Text = v.optional(v.string());

/** Arguments that a schema does not name are kept, so that one which a newer Claude Code adds is still shown. */
function reader<Entries extends v.ObjectEntries>(
  entries: Entries,
  read: (input: v.InferOutput<v.LooseObjectSchema<Entries, undefined>>, tool: string) => Request,
): Reader {
  const schema = argumentsWith(entries);
  return (tool, input) => {
    const parsed = v.safeParse(schema, input);
    return parsed.success ? { request: read(parsed.output, tool) } : { problem: payloadProblem(tool, parsed.issues) };
  };
}

const anyTool = reader({}, (input, tool) => ({ kind: "tool", tool, server: serverIn(tool), input }));

const shell = reader(
  { command: v.string(), description: Text, dangerouslyDisableSandbox: v.optional(v.boolean()) },
  ({ command, description, dangerouslyDisableSandbox, ...input }, tool) => ({
    kind: "command",
    tool,
    command,
    input,
    says: description,
    leavesSandbox: dangerouslyDisableSandbox,
    foreignShell: tool === "PowerShell",
  }),
);

/** A search's folder, and its pattern for file names where that reaches beyond the folder. */
function searched(folder: string, names: string | undefined): string[] {
  if (names && /^([/\\~]|[A-Za-z]:)/.test(names)) return [folder, names];
  return names?.includes("..") ? [folder, `${folder}/${names}`] : [folder];
}

const search = reader({ path: v.optional(v.string(), "."), pattern: Text, glob: Text }, ({ path, ...input }, tool) => ({
  kind: "read",
  tool,
  paths: searched(path, tool === "Glob" ? input.pattern : input.glob),
  input,
}));

const Questions = v.pipe(
  v.array(
    v.object({
      question: v.string(),
      header: Text,
      options: v.array(v.object({ label: v.string(), description: Text, preview: Text })),
      multiSelect: v.optional(v.boolean()),
    }),
  ),
  v.nonEmpty(),
);

const readers = new Map<string, Reader>(
  Object.entries({
    Bash: shell,
    PowerShell: shell,
    // It watches either a command's output or a WebSocket.
    Monitor: (tool, input) => (v.is(v.object({ command: v.string() }), input) ? shell : anyTool)(tool, input),
    Write: reader({ file_path: v.string(), content: v.string() }, ({ file_path: path, content, ...input }, tool) => ({
      kind: "edit",
      tool,
      changes: [{ type: "write", path, content }],
      input,
    })),
    Edit: reader(
      { file_path: v.string(), old_string: v.string(), new_string: v.string(), replace_all: v.optional(v.boolean()) },
      ({ file_path: path, old_string: old, new_string: content, replace_all: all, ...input }, tool) => ({
        kind: "edit",
        tool,
        // With nothing to replace, Edit makes the file.
        changes: [
          old
            ? { type: "replace", path, replacements: [{ old, new: content, all }], editor: "claudeCode" }
            : { type: "write", path, content },
        ],
        input,
      }),
    ),
    NotebookEdit: reader(
      { notebook_path: v.string(), new_source: v.string(), edit_mode: v.optional(v.string(), "replace") },
      ({ notebook_path: path, new_source: detail, ...input }, tool) => ({
        kind: "edit",
        tool,
        changes: [{ type: "opaque", path, detail }],
        input,
      }),
    ),
    Read: reader({ file_path: v.string() }, ({ file_path, ...input }, tool) => ({
      kind: "read",
      tool,
      paths: [file_path],
      input,
    })),
    Glob: search,
    Grep: search,
    WebFetch: reader({ url: v.string() }, ({ url, ...input }, tool) => ({ kind: "fetch", tool, url, input })),
    WebSearch: reader({ query: v.string() }, ({ query, ...input }, tool) => ({
      kind: "webSearch",
      tool,
      query,
      input,
    })),
    Agent: reader({ prompt: v.string() }, ({ prompt, ...input }, tool) => ({
      kind: "child",
      tool,
      task: prompt,
      input,
    })),
    AskUserQuestion: reader({ questions: Questions }, ({ questions }) => ({
      kind: "question",
      questions: questions.map(({ question, header, options, multiSelect }, index) => ({
        id: String(index + 1),
        text: question,
        header,
        options,
        multiple: multiSelect,
        other: true,
      })),
    })),
    ExitPlanMode: reader({ plan: v.optional(v.string(), ""), planFilePath: Text }, ({ plan, planFilePath }) => ({
      kind: "plan",
      plan,
      path: planFilePath,
    })),
  } satisfies Record<string, Reader>),
);

export function readTool(tool: string, input: unknown): ParsedRequest {
  return (readers.get(tool) ?? anyTool)(tool, input);
}

/** What could not be read as a call is still a use of that tool, for a rule or the log. */
export function callIn(parsed: ParsedRequest, tool: string): Call {
  return "request" in parsed && isCall(parsed.request) ? parsed.request : { kind: "tool", tool };
}

const form = reader(
  {
    mcp_server_name: v.string(),
    message: v.string(),
    mode: v.optional(v.literal("form")),
    requested_schema: v.unknown(),
  },
  (event) => ({ kind: "form", server: event.mcp_server_name, message: event.message, schema: event.requested_schema }),
);

const link = reader({ mcp_server_name: v.string(), message: v.string(), url: v.string() }, (event) => ({
  kind: "link",
  server: event.mcp_server_name,
  message: event.message,
  url: event.url,
}));

export function readElicitation(event: Input): ParsedRequest {
  return (event.mode === "url" ? link : form)("Elicitation", event);
}

/** Claude Code does not label its safety checks. A reason that is worded in a new way should count as one. */
function isSafetyCheck(reason: string, { tool_name, permission_suggestions }: PermissionEvent): boolean {
  if (/sensitive file|[/\\]\.(git|vscode|idea|claude(?![/\\]worktrees[/\\]))[/\\]/.test(reason)) return true;
  if (["Write", "Edit", "NotebookEdit"].includes(tool_name)) return !/haven't granted it yet/.test(reason);
  // Its ordinary prompts offer a way to stop being asked, unless it could not read the command.
  return !permission_suggestions?.length && !/can't be checked before it runs/.test(reason);
}

/** Whether something other than the mode or the tool's own check has decided. */
export const hasNamedCause = ({ rule, hook, setting, plugin, ceiling }: Check): boolean =>
  Boolean(rule || hook || setting || plugin || ceiling);

/** Why no rule or grant of Sayso's may answer a prompt, if none may. */
export function whyForced(check: Check | undefined, event: PermissionEvent): string | undefined {
  if (check?.rule) return `Claude Code's own rule ${check.rule} asks for this.`;
  const reason = check?.reason ?? "Claude Code asks for this whatever is allowed.";
  const isNamed = !check || hasNamedCause(check);
  const modeAllowsTheRest = event.permission_mode === "bypassPermissions" || event.permission_mode === "auto";
  return isNamed || modeAllowsTheRest || isSafetyCheck(reason, event) ? reason : undefined;
}
