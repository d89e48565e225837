import { callerOf, creationRate, type Rate, visitRate } from "../core/rate.ts";
import type { ReaderState, Socket } from "../core/reader.ts";

/** Who is on a socket. It is kept on the socket itself, which outlives the object's memory. */
export interface Attachment {
  id: string;
  caller: string;
  state?: ReaderState;
}

/** Cloudflare sets this header itself, whatever the client sent. */
export function findCaller(request: Request): string {
  return callerOf(request.headers.get("cf-connecting-ip") ?? "unknown");
}

/** Without Cloudflare's own limiter, each instance of the Worker counts by itself, which is looser. */
function limitedBy(inMemory: Rate): (binding: RateLimit | undefined, caller: string) => Promise<boolean> {
  return async (binding, caller) =>
    binding ? (await binding.limit({ key: caller })).success : inMemory.allows(caller);
}

export const mayVisit = limitedBy(visitRate());
export const mayCreate = limitedBy(creationRate());

export function upgrade(accept: (socket: WebSocket) => void): Response {
  const { 0: client, 1: server } = new WebSocketPair();
  accept(server);
  return new Response(null, { status: 101, webSocket: client });
}

/** Unlike `ws`, workerd throws at a send on a socket that is closing. */
export function plainSocket(socket: WebSocket): Socket {
  const isOpen = (): boolean => socket.readyState === WebSocket.OPEN;
  return {
    send: (data) => isOpen() && socket.send(data),
    close: () => isOpen() && socket.close(1000),
  };
}
