import { get as getHttp, type IncomingMessage } from "node:http";
import { get as getHttps } from "node:https";
import { proxyAgent } from "../daemon/proxy.ts";

export const TIMEOUT_MS = 10_000;
const MAX_BYTES = 8 * 2 ** 20;
const MAX_REDIRECTS = 3;

/** Fetches as the daemon connects, through the same proxy. A redirect is followed only within the origin. */
export async function download(url: string, redirects = MAX_REDIRECTS): Promise<{ status: number; body: Buffer }> {
  const options = { agent: await proxyAgent(url), signal: AbortSignal.timeout(TIMEOUT_MS) };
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
  if (next && redirects > 0 && next.origin === new URL(url).origin) return download(next.href, redirects - 1);
  return { status: response.statusCode ?? 0, body: Buffer.concat(chunks) };
}
