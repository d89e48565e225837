import { get as getHttp, type IncomingMessage } from "node:http";
import { get as getHttps } from "node:https";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../shared/text.ts";
import { proxyAgent } from "../daemon/proxy.ts";

export const TIMEOUT_MS = 10_000;
const MAX_BYTES = 8 * 2 ** 20;
const MAX_REDIRECTS = 3;

/** Fetches as the daemon connects, through the same proxy. A redirect is followed only within the origin. */
export async function download(
  url: string,
  { headers = {}, redirects = MAX_REDIRECTS }: { headers?: Record<string, string>; redirects?: number } = {},
): Promise<{ status: number; body: Buffer }> {
  const options = { headers, agent: await proxyAgent(url), signal: AbortSignal.timeout(TIMEOUT_MS) };
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    (url.startsWith("https:") ? getHttps : getHttp)(url, options, resolve).on("error", reject);
  }).catch((error: NodeJS.ErrnoException) => {
    throw new Error(options.signal.aborted ? "no reply in 10 seconds" : error.message || error.code);
  });
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > MAX_BYTES) throw new Error("its reply is over 8 MiB");
    chunks.push(chunk);
  }
  const next = response.headers.location && new URL(response.headers.location, url);
  if (next && redirects > 0 && next.origin === new URL(url).origin)
    return download(next.href, { headers, redirects: redirects - 1 });
  return { status: response.statusCode ?? 0, body: Buffer.concat(chunks) };
}

/** Throws the cause unless a working Sayso relay answers at this address. */
export async function checkHealth(relay: string): Promise<void> {
  const { status, body } = await download(`${relay}/health`);
  if (!body.includes('"relay":"sayso"')) throw new Error(`the server there is not a Sayso relay (HTTP ${status})`);
  if (status !== 200) throw new Error("it cannot store cards; its disk may be full");
}

/** Waits for a new address to answer. If it has not by the time-out, this resolves to the cause. */
export async function waitForRelay(
  relay: string,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<string | undefined> {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(1000, undefined, { signal })) {
    const problem = await checkHealth(relay).then(() => undefined, messageOf);
    if (!problem || Date.now() > deadline) return problem;
  }
}
