// A tool's arguments, and the names of MCP servers' tools.
import * as v from "valibot";

// valibot's record and looseObject silently drop keys such as "constructor", and a card must show every argument.

export const Arguments: v.GenericSchema<Record<string, unknown>> = v.custom<Record<string, unknown>>(
  (value) => typeof value === "object" && value !== null && !Array.isArray(value),
);

/** Checks the named arguments, and keeps all the others as they came. */
export function argumentsWith<Entries extends v.ObjectEntries>(
  entries: Entries,
): v.GenericSchema<unknown, v.InferOutput<v.LooseObjectSchema<Entries, undefined>>> {
  const named = v.object(entries);
  return v.lazy((given) =>
    v.pipe(
      named,
      v.transform((read) => ({ ...(given as object), ...read })),
    ),
  ) as never;
}

/** An MCP server's tool has this name whichever agent calls it, so that one rule serves them all. */
export function mcpTool(server: string, tool: string): string {
  return `mcp__${server}__${tool}`;
}

/** The MCP server in a tool's name, for an agent that does not report it separately. */
export function serverIn(tool: string): string | undefined {
  return /^mcp__(.+?)__/.exec(tool)?.[1];
}

/** A tool's name as its server knows it. */
export function ownName(tool: string, server: string): string {
  const prefix = mcpTool(server, "");
  return tool.startsWith(prefix) ? tool.slice(prefix.length) : tool;
}
