import { limits } from "../../shared/limits.ts";
import type { End } from "../../shared/mailbox/address.ts";
import {
  encode,
  type FromRelay,
  LINE_BYTES,
  MESSAGE_BYTES,
  type ProblemCode,
  readPost,
} from "../../shared/mailbox/wire.ts";
import { routeHeaders } from "./headers.ts";
import { otherEnd, type Receipt } from "./mailbox.ts";
import { encodeFrame, WINDOW_BYTES } from "./reader.ts";
import type { Relay, Visit } from "./relay.ts";

/** A request's body, read no further than is asked for. */
class Body {
  readonly #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;

  constructor(request: Request) {
    this.#reader = request.body?.getReader();
  }

  async #next(): Promise<Uint8Array | undefined> {
    return (await this.#reader?.read())?.value;
  }

  /** `start` and what follows it, until more than `length` bytes are in hand or the body ends. */
  async readPast(length: number, start: Uint8Array = new Uint8Array()): Promise<Uint8Array> {
    // One buffer, since a list of chunks would let a sender of single bytes use a hundred times their size.
    let bytes = start;
    let filled = start.length;
    while (filled <= length) {
      const chunk = await this.#next();
      if (!chunk) break;
      if (filled + chunk.length > bytes.length) {
        const larger = new Uint8Array(Math.max(length, filled + chunk.length));
        larger.set(bytes.subarray(0, filled));
        bytes = larger;
      }
      bytes.set(chunk, filled);
      filled += chunk.length;
    }
    return bytes.subarray(0, filled);
  }

  /**
   * Throws away what is left before `response` goes out, since a reply in mid-upload can be lost to a reset. A body
   * that no real client would send is not waited for, and the connection is closed.
   */
  async finishWith(response: Response): Promise<Response> {
    for (let skipped = 0; skipped <= MESSAGE_BYTES; ) {
      const chunk = await this.#next();
      if (!chunk) return response;
      skipped += chunk.length;
    }
    response.headers.set("connection", "close");
    return response;
  }
}

const statuses = { version: 400, operatorKey: 403, noMailbox: 404, busy: 429, unreachable: 503 };
const headers = { ...routeHeaders, "content-type": "application/octet-stream" };

function reply(message: FromRelay, status: number): Response {
  return new Response(encode(message), { status, headers });
}

export function refusal(code: ProblemCode): Response {
  return reply({ type: "down", code }, statuses[code]);
}

/** Frames are read from disk as the caller takes them, so a full mailbox is never in memory at once. */
function frames(relay: Relay, visit: Visit, end: End, wanted?: string[]): Response {
  const { store } = relay.host;
  const sender = otherEnd(end);
  const keys = wanted ? [...new Set(wanted)] : store.entries(visit.id, sender).map(({ key }) => key);
  const body = new ReadableStream<Uint8Array>({
    pull(stream) {
      for (let key = keys.shift(); key !== undefined; key = keys.shift()) {
        const stored = store.frame(visit.id, sender, key);
        if (!stored) continue;
        if (relay.withinRate(visit, end, stored.frame.length)) stream.enqueue(encodeFrame(stored));
        else stream.error(new Error("a fetch exceeded its rate limit"));
        return;
      }
      stream.close();
    },
  });
  return new Response(body, { headers });
}

/** A frame is kept in memory only after the token in the line before it has been checked. */
async function answer(relay: Relay, visit: Visit, body: Body): Promise<Response> {
  const { message, rest } = readPost(await body.readPast(LINE_BYTES));
  if (!message) return refusal("version");
  const problem = await relay.admit(visit, message);
  if (problem) return refusal(problem);
  if (!relay.withinRate(visit, message.end, WINDOW_BYTES)) return refusal("busy");
  if (message.type === "fetch") return frames(relay, visit, message.end, message.keys);

  if (message.size > limits.frameBytes) return reply({ type: "refused", key: message.key, code: "frameBytes" }, 413);
  const frame = await body.readPast(message.size, rest);
  if (frame.length !== message.size) return refusal("version");
  // A sweep may have taken the mailbox while the frame was on its way.
  if (!relay.host.store.has(visit.id)) return refusal("noMailbox");
  const receipt = await new Promise<Receipt>((resolve) => {
    relay.mailbox(visit.id).put(message.end, message, frame, resolve);
  });
  return reply(receipt, receipt.type === "stored" ? 200 : 507);
}

/** Answers a put or a fetch over plain HTTP. */
export async function answerPost(relay: Relay, visit: Visit, request: Request): Promise<Response> {
  const body = new Body(request);
  return body.finishWith(await answer(relay, visit, body));
}

/** Answers a caller that is over its rate limit. */
export function refuseBusyPost(request: Request): Promise<Response> {
  return new Body(request).finishWith(refusal("busy"));
}
