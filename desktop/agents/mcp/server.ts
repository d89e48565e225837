import { randomUUID } from "node:crypto";
import { finished } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { version } from "../../../package.json";
import { isWithin } from "../../../shared/place.ts";
import type { Request } from "../../../shared/request.ts";
import type { RunReport } from "../../../shared/run.ts";
import { messageOf, oneLine } from "../../../shared/text.ts";
import type { Caller } from "../../client/caller.ts";
import { SaysoError } from "../../client/error.ts";
import { Ticket, ticketFor } from "./ticket.ts";
import { readCall, resultText, tools } from "./tools.ts";

/** For a client that asks for no progress. It is under the minute that most clients allow a call. */
const DEFAULT_WAIT_MS = 50_000;
const SHORTEST_WAIT_MS = 500;
const PROGRESS_MS = 5000;
const ROOTS_TIMEOUT_MS = 2000;
/** The protocol cancels a call in the same way whether a person or a clock did it. Only the reason differs. */
const timedOut = ({ reason }: AbortSignal): boolean => /timed? ?out|deadline/i.test(String(reason));

const coverage =
  "Only the questions and plans that the agent sends through Sayso's MCP tools reach Sayso. Its commands, edits and " +
  "own prompts never do, and Sayso can neither see nor change its mode.";

/** Many clients start their servers in a folder of their own, and name the project as a root. */
async function projectFolder(server: Server): Promise<string> {
  const own = process.cwd();
  if (!server.getClientCapabilities()?.roots) return own;
  const folders = await server
    .listRoots(undefined, { timeout: ROOTS_TIMEOUT_MS })
    .then(({ roots }) => roots.map(({ uri }) => fileURLToPath(uri)))
    .catch(() => []);
  return folders.some((folder) => isWithin(own, folder)) ? own : (folders[0] ?? own);
}

/** Serves one MCP client on standard input and output, until it goes. No call is held for longer than `waitMs`. */
export async function serve(client: Caller, waitMs?: number): Promise<void> {
  const server = new Server({ name: "sayso", title: "Sayso", version }, { capabilities: { tools: {} } });
  const runId = `mcp:${randomUUID()}`;
  const tickets = new Map<string, Ticket>();
  let longestWaitMs = waitMs;

  function raise(id: string, request: Request, cwd: string): Ticket {
    const { name, title } = server.getClientVersion() ?? {};
    const agent = oneLine(title ?? name ?? "", 40) || "MCP client";
    const control = { type: "attached", mode: "default", label: "mode unknown" } as const;
    const run: RunReport = { id: runId, agent, cwd, coverage, control };
    const ticket = new Ticket(client, run, request, () => tickets.delete(id));
    tickets.set(id, ticket);
    return ticket;
  }

  async function answer(name: string, input: unknown, cancelled: AbortSignal, hasProgress: boolean): Promise<string> {
    const began = Date.now();
    const call = readCall(name, input);
    const cwd = call.kind === "ticket" ? "" : await projectFolder(server);
    const id = call.kind === "ticket" ? call.ticket.trim() : ticketFor(call);
    const ticket = tickets.get(id) ?? (call.kind === "ticket" ? undefined : raise(id, call, cwd));
    if (!ticket) throw new SaysoError("Nothing is waiting under that ticket: it was answered or withdrawn. Ask again.");
    cancelled.addEventListener("abort", () => {
      // This client's time limit is now known, so later calls return before it.
      if (timedOut(cancelled)) longestWaitMs = Math.max(0.8 * (Date.now() - began), SHORTEST_WAIT_MS);
    });
    const limitMs = longestWaitMs ?? (hasProgress ? undefined : DEFAULT_WAIT_MS);
    const timeout = new AbortController();
    const limit = limitMs && setTimeout(() => timeout.abort(), limitMs);
    const decision = await ticket
      .wait(AbortSignal.any([cancelled, timeout.signal]))
      .catch((error) => {
        void ticket.withdraw("Sayso could not handle this request.");
        throw error;
      })
      .finally(() => clearTimeout(limit));
    if (decision) {
      void (decision.kind === "none" ? ticket.withdraw(decision.reason) : ticket.close({ type: "resumed" }));
      return resultText(ticket.request, decision);
    }
    if (cancelled.aborted && !timedOut(cancelled) && !ticket.isAwaited)
      await ticket.withdraw("The agent cancelled the call.");
    return `The user has not answered yet. Do not go on without them: call keep_waiting with the ticket ${id}`;
  }

  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { signal, sendNotification }) => {
    const progressToken = params._meta?.progressToken;
    let progress = 0;
    const tick = (): void => {
      if (progressToken === undefined) return;
      const params = { progressToken, progress: ++progress, message: "Waiting for the user" };
      sendNotification({ method: "notifications/progress", params }).catch(() => {});
    };
    const ticking = setInterval(tick, PROGRESS_MS);
    try {
      const text = await answer(params.name, params.arguments, signal, progressToken !== undefined);
      return { content: [{ type: "text", text }] };
    } catch (error) {
      return { isError: true, content: [{ type: "text", text: messageOf(error) }] };
    } finally {
      clearInterval(ticking);
    }
  });

  await server.connect(new StdioServerTransport());
  await finished(process.stdin).catch(() => {});
  await Promise.all([...tickets.values()].map((ticket) => ticket.withdraw("The agent has gone.")));
  await client.call("run/end", { id: runId }).catch(() => {});
  await server.close();
}
