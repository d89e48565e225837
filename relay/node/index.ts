import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener, type HttpBindings } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { compress } from "hono/compress";
import { etag } from "hono/etag";
import { type ServerOptions, WebSocketServer } from "ws";
import type { SocketLike } from "../../shared/mailbox/connection.ts";
import { HEARTBEAT_MS, MESSAGE_BYTES } from "../../shared/mailbox/wire.ts";
import { answerPost, refuseBusyPost } from "../core/post.ts";
import { callerOf, creationRate, visitRate } from "../core/rate.ts";
import { faultLine, type Policy, Relay, type Visit } from "../core/relay.ts";
import { mailboxIn, routes } from "../core/routes.ts";
import { refuseSocket } from "../core/session.ts";
import { Store } from "../core/store.ts";
import { FileSql } from "./database.ts";
import { localSocket, NodeSocket, serveSocket } from "./socket.ts";

export interface RelayOptions extends Policy {
  /** 0 picks a free one. */
  port: number;
  /** Loopback, unless given. */
  host?: string;
  database: string;
  /** The folder of the built app. Without it, no app is served. */
  app?: string;
  /** How many proxies stand in front. One on this machine is recognised without it. */
  proxies?: number;
  /** Past this size of the database, puts are refused. */
  storageBytes?: number;
  /**
   * Set when it shares a daemon's process, where a sync to disk would hold up approvals. Its frames then survive a kill
   * but not a power cut, after which both ends put theirs again.
   */
  embedded?: boolean;
  /** For the relay's own faults. */
  log?: (line: string) => void;
  /** For each mailbox that is made and each socket that is refused. */
  logVisit?: (line: string) => void;
}

export interface RunningRelay {
  url: string;
  port: number;
  /** Opens a mailbox's socket from within this process. */
  openSocket(url: string): SocketLike;
  close(): Promise<void>;
}

const DEFAULT_STORAGE_BYTES: number = 4 * 2 ** 30;
const SWEEPS_PER_TICK = 200;
/** How long a closing socket may take to finish its closing handshake. */
const CLOSE_MS = 1000;
const REQUEST_MS = 60_000;

function openStore(
  { database: path, storageBytes, embedded }: RelayOptions,
  log: (line: string) => void,
): { sql: FileSql; store: Store } {
  try {
    const sql = new FileSql(path, log);
    const store = new Store(sql);
    sql.claim(storageBytes ?? DEFAULT_STORAGE_BYTES, embedded ? "NORMAL" : "FULL");
    return { sql, store };
  } catch (cause) {
    if ((cause as { code?: string }).code === "SQLITE_BUSY") throw new Error(`Another relay is using ${path}.`);
    const fix = "If you move it away, the relay starts a new one, and the desktops restore their mailboxes.";
    throw new Error(`The relay's database ${path} cannot be opened: ${(cause as Error).message}. ${fix}`, { cause });
  }
}

/** Rejects with Node's own error where it cannot listen, so a caller can tell EADDRINUSE. */
export async function startRelay(options: RelayOptions): Promise<RunningRelay> {
  const { operatorKey, open, host = "127.0.0.1", log = () => {} } = options;
  if (!operatorKey && !open) throw new Error("A relay needs an operator key, or must be open to all.");
  const { sql, store } = openStore(options, log);
  const relay = new Relay({ store, operatorKey, open, log, logVisit: options.logVisit });
  const visits = visitRate();
  const creations = creationRate();

  function visit(id: string, request: IncomingMessage): Visit | undefined {
    const caller = findCaller(request, options.proxies);
    if (caller !== undefined && !visits.allows(caller)) return;
    return { id, caller, mayCreate: () => caller === undefined || creations.allows(caller) };
  }

  const app = routes<HttpBindings>({
    isHealthy: () => sql.isHealthy,
    log,
    mailbox(id, request, { incoming }) {
      const admitted = visit(id, incoming);
      return admitted ? answerPost(relay, admitted, request) : refuseBusyPost(request);
    },
  });
  if (options.app) app.get("*", compress(), etag(), serveStatic({ root: options.app, precompressed: true }));
  // The relay may share its process with the daemon, so it leaves the global Request and Response alone.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = createServer({ requestTimeout: REQUEST_MS }, listener);

  const sockets = new WebSocketServer({
    noServer: true,
    maxPayload: MESSAGE_BYTES,
    closeTimeout: CLOSE_MS,
  } as ServerOptions);
  server.on("upgrade", (request, stream, head) => {
    const id = mailboxIn(request.url ?? "");
    if (!id) return void stream.destroy();
    sockets.handleUpgrade(request, stream, head, (socket) => {
      const admitted = visit(id, request);
      if (admitted) serveSocket(relay, admitted, socket, stream);
      else refuseSocket(new NodeSocket(socket), "busy");
    });
  });

  try {
    await once(server.listen({ port: options.port, host, backlog: 4096 }), "listening");
  } catch (error) {
    sql.close();
    throw error;
  }
  server.on("error", (error) => log(faultLine("accept", error)));

  const sweeper = setInterval(() => {
    relay.closeSilent();
    try {
      for (const id of store.dueForSweep(Date.now(), SWEEPS_PER_TICK)) relay.sweep(id);
    } catch (error) {
      log(faultLine("sweep", error));
    }
  }, HEARTBEAT_MS);

  async function stop(): Promise<void> {
    clearInterval(sweeper);
    sql.flush();
    const closed = new Promise((resolve) => server.close(resolve));
    sockets.close();
    for (const socket of sockets.clients) socket.close(1001);
    const forceClose = setTimeout(() => server.closeAllConnections(), CLOSE_MS);
    await closed;
    clearTimeout(forceClose);
    sql.close();
  }

  const openSocket = (url: string): SocketLike =>
    localSocket(relay, { id: mailboxIn(new URL(url).pathname) ?? "", mayCreate: () => true });

  let stopped: Promise<void> | undefined;
  const { port } = server.address() as AddressInfo;
  const name = host.includes(":") ? `[${host}]` : host;
  return { url: `http://${name}:${port}`, port, openSocket, close: () => (stopped ??= stop()) };
}

/**
 * The address that rate limits count a request under. A program on this machine has none.
 *
 * Each proxy appends the address that it saw to X-Forwarded-For, so only the last `proxies` entries can be trusted.
 * A connection from this machine that carries the header is taken to come through one proxy.
 */
export function findCaller(request: IncomingMessage, proxies = 0): string | undefined {
  const address = request.socket.remoteAddress ?? "";
  const isLocal = address === "::1" || /^(::ffff:)?127\./.test(address);
  const trusted = proxies || (isLocal ? 1 : 0);
  const forwarded = request.headers["x-forwarded-for"];
  if (!trusted || typeof forwarded !== "string") return isLocal ? undefined : callerOf(address);
  const [first = ""] = forwarded.split(",").slice(-trusted);
  // The entry goes into logs and tables, and some proxies add a port to it.
  const found = /^\s*(?:([\d.]{7,15})(?::\d+)?|\[?([\da-f:.]{2,45})(?:\](?::\d+)?)?)\s*$/i.exec(first);
  return callerOf(found?.[1] ?? found?.[2] ?? "unknown");
}
