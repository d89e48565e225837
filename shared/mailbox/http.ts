import { type Address, mailboxUrl } from "./address.ts";
import { encode, problems, readFromRelay, refusals, WIRE_VERSION } from "./wire.ts";

const TIMEOUT_MS = 20_000;

/** The token is in the body and no header is set, so a browser sends no preflight to another origin. */
async function post(fetcher: typeof fetch, address: Address, head: object, frame?: Uint8Array): Promise<Uint8Array> {
  const { end, token, peer } = address;
  const response = await fetcher(await mailboxUrl(address), {
    method: "POST",
    body: encode({ ...head, wire: WIRE_VERSION, end, token, peer }, frame),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const body = new Uint8Array(await response.arrayBuffer());
  if (response.ok) return body;
  const { message } = readFromRelay(body);
  if (message?.type === "refused") throw new Error(refusals[message.code]);
  throw new Error(problems[message?.type === "down" ? message.code : "unreachable"]);
}

/** Resolves once the relay has stored the frame. */
export async function putFrame(
  fetcher: typeof fetch,
  address: Address,
  key: string,
  version: number,
  frame: Uint8Array,
): Promise<void> {
  const { message } = readFromRelay(await post(fetcher, address, { type: "put", key, version }, frame));
  // A captive portal answers 200 too.
  if (message?.type !== "stored") throw new Error(problems.unreachable);
}

/** What the other end has put, oldest first: all of it, or only what is under `keys` (about 100 fit). */
export async function fetchFrames(
  fetcher: typeof fetch,
  address: Address,
  keys?: string[],
): Promise<Map<string, Uint8Array>> {
  const frames = new Map<string, Uint8Array>();
  let body = await post(fetcher, address, { type: "fetch", keys });
  while (body.length > 0) {
    const { message, rest } = readFromRelay(body);
    if (message?.type !== "frame" || message.size > rest.length) throw new Error(problems.unreachable);
    frames.set(message.key, rest.slice(0, message.size));
    body = rest.subarray(message.size);
  }
  return frames;
}
