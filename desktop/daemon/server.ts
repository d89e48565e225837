import { once } from "node:events";
import { chmodSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { setImmediate } from "node:timers/promises";
import * as v from "valibot";
import { limits } from "../../shared/limits.ts";
import { type Handlers, type Method, methods, socketPrefix } from "../../shared/socket.ts";
import { grouped, messageOf } from "../../shared/text.ts";
import { yieldToOtherRuns } from "./cards/size.ts";

// This is node:http and not hono. There is one route, and with hono a bare server measured 11 MiB more, since it loads
// Node's Request and Response. hono also decodes a body in one step, which at 16 MiB held the thread for up to 60 ms.

/** The reason for every abort. Made once, since a fresh error for each request would cost it a stack trace. */
const HUNG_UP = new Error("The caller has hung up.");

/** These only record what has happened, so their caller may exit without waiting for the reply. */
const REPORTS = ["settle", "run/end", "run/denied"];

/** Gives a function that takes a JSON text piece by piece, and throws once that is too large to parse here. */
function limitChecker(): (piece: string) => void {
  let [bytes, values, level] = [0, 0, 0];
  let [inString, isEscaped] = [false, false];
  return (piece) => {
    bytes += Buffer.byteLength(piece);
    if (bytes > limits.socketBytes) throw new Error("The request is over the limit of 16 MiB.");
    for (let at = 0; at < piece.length; at++) {
      const character = piece[at];
      if (isEscaped) isEscaped = false;
      else if (character === '"') inString = !inString;
      else if (inString) isEscaped = character === "\\";
      else if (character === "]" || character === "}") level--;
      else if (character === "," || character === "[" || character === "{") {
        if (++values > limits.socketValues)
          throw new Error(`The request is over the limit of ${grouped(limits.socketValues)} JSON values.`);
        if (character !== "," && ++level > limits.socketLevels)
          throw new Error(`The request is nested over ${limits.socketLevels} levels deep.`);
      }
    }
  };
}

/** Each piece is decoded and checked as it comes, so other runs get their turns in between. */
function readPieces(request: IncomingMessage): Promise<string[]> {
  return new Promise((resolve, reject) => {
    const pieces: string[] = [];
    const checkLimits = limitChecker();
    request.setEncoding("utf8").on("data", (piece: string) => {
      try {
        checkLimits(piece);
        pieces.push(piece);
      } catch (error) {
        // The rest is read and discarded, so that a caller which is still writing gets the reply.
        request.removeAllListeners("data");
        reject(error);
      }
    });
    request.on("end", () => resolve(pieces));
    request.on("error", reject);
  });
}

/** A request can wait for hours, so no reference to its text may outlive this function. */
async function readParams(method: Method, request: IncomingMessage): Promise<unknown> {
  const body = (await readPieces(request)).splice(0).join("");
  const isLarge = body.length > limits.frameBytes;
  if (isLarge) await yieldToOtherRuns();
  const params = parseParams(method, body);
  if (isLarge) await yieldToOtherRuns();
  return params;
}

/** Errors name the field and never repeat its value, which may be a secret. */
function parseParams(method: Method, body: string): unknown {
  let json: unknown;
  try {
    json = JSON.parse(body || "{}");
  } catch {
    throw new Error(`The body of ${method} is not JSON.`);
  }
  const parsed = v.safeParse(methods[method], json, { abortEarly: true });
  if (parsed.success) return parsed.output;
  const [issue] = parsed.issues;
  throw new Error(`${v.getDotPath(issue) ?? method} is missing or wrong: expected ${issue.expected ?? issue.type}.`);
}

async function respond(handlers: Handlers, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const hangUp = new AbortController();
  response.on("close", () => response.writableEnded || hangUp.abort(HUNG_UP));
  let reply: unknown;
  try {
    const method = request.url?.startsWith(socketPrefix) ? request.url.slice(socketPrefix.length) : "";
    if (request.method !== "POST" || !Object.hasOwn(methods, method)) {
      throw new Error("The running daemon does not know that request. If Sayso was updated, start it again.");
    }
    const params = await readParams(method as Method, request);
    // A daemon that was suspended finds requests whose callers gave up, and were told that they failed. Their
    // connections are seen to be closed one turn of the event loop later.
    await setImmediate();
    if (!request.socket.readable && !REPORTS.includes(method)) throw HUNG_UP;
    // This tells a caller that its request was read, which bytes written to a socket do not.
    if (request.headers.prefer === "processing") response.writeProcessing();
    reply = await handlers[method as Method](params as never, hangUp.signal);
  } catch (error) {
    response.statusCode = 400;
    reply = { error: messageOf(error) };
  }
  response.setHeader("content-type", "application/json").end(JSON.stringify(reply));
}

/** Call it only under the home's lock, which is what makes any socket that is already there a stale one. */
export async function serve(socket: string, handlers: Handlers): Promise<() => Promise<void>> {
  const server = createServer((request, response) => respond(handlers, request, response));
  // A client that reuses a connection just as it times out would take the daemon for dead.
  server.keepAliveTimeout = 0;
  const isFile = process.platform !== "win32";
  if (isFile) rmSync(socket, { force: true });
  await once(server.listen({ path: socket, backlog: 4096 }), "listening");
  if (isFile) chmodSync(socket, 0o600);
  return async () => {
    server.close();
    server.closeAllConnections();
    await once(server, "close");
  };
}
