import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import { encrypt, getVapidHeaders } from "web-push";
import type { Subscription } from "../../../shared/device.ts";
import { messageOf, oneLine } from "../../../shared/text.ts";
import { isLoopback } from "../../../shared/url.ts";
import { proxyAgent } from "../proxy.ts";

// Talking to a push service: which addresses may be used, the VAPID token, and the post itself.

const SERVICE_HOSTS = ["fcm.googleapis.com", "jmt17.google.com", "updates.push.services.mozilla.com"];
const SERVICE_DOMAINS = [".push.apple.com", ".notify.windows.com"];

/** An entry of `pushHosts` is a host name, with or without a port. A pasted URL names its host. */
function matchesHost(entry: string, endpoint: URL): boolean {
  const address = `${endpoint.protocol}//${entry.trim().replace(/^https?:\/\//i, "")}`;
  if (!URL.canParse(address)) return false;
  const { hostname, port } = new URL(address);
  return hostname === endpoint.hostname && (!port || port === endpoint.port);
}

/** Says why the daemon will not post to an endpoint. A device chooses it, and must not aim the daemon at just anything. */
export function endpointProblem(endpoint: URL, extraHosts: string[]): string | undefined {
  const { hostname, port, protocol, username, password } = endpoint;
  const isService = SERVICE_HOSTS.includes(hostname) || SERVICE_DOMAINS.some((domain) => hostname.endsWith(domain));
  const isNamed = extraHosts.some((entry) => matchesHost(entry, endpoint));
  if (!(isService && !port) && !isNamed) {
    return `${endpoint.host} is not a known push service. If you trust it, add it to "pushHosts" in config.json.`;
  }
  const isSecure = protocol === "https:" || (protocol === "http:" && isLoopback(endpoint.href));
  if (!isSecure) return `The push service at ${endpoint.host} does not use HTTPS.`;
  return username || password ? `The push address at ${endpoint.host} holds a user name or password.` : undefined;
}

/** A token lasts 12 hours, and Apple refuses a sender that renews it more than hourly. */
const RENEW_MS = 6 * 3_600_000;

/** Apple refuses a subject whose host could not be public. example.com is public, and is kept for such use. */
const FALLBACK_SUBJECT = "mailto:sayso@example.com";
const PRIVATE_NAME = /(^[^.]*|[\d\]]|\.(localhost|local|internal|lan|home|arpa|test|invalid|example))$/;

/** Whom the push service is told that a push is from: the app's own origin, where that is a public one. */
export function subjectFor(appUrl: string): string {
  const { protocol, hostname } = new URL(appUrl);
  return protocol === "https:" && !PRIVATE_NAME.test(hostname) ? `https://${hostname}` : FALLBACK_SUBJECT;
}

/** One device's VAPID token. */
export class VapidToken {
  #kept?: { owner: string; madeAt: number; header: string };

  header(subscription: Subscription, appUrl: string): string {
    const { endpoint, vapidPublicKey, vapidPrivateKey } = subscription;
    const { origin } = new URL(endpoint);
    const owner = `${origin} ${vapidPublicKey}`;
    if (this.#kept?.owner !== owner || Math.abs(Date.now() - this.#kept.madeAt) > RENEW_MS) {
      const made = getVapidHeaders(origin, subjectFor(appUrl), vapidPublicKey, vapidPrivateKey, "aes128gcm");
      this.#kept = { owner, madeAt: Date.now(), header: made.Authorization };
    }
    return this.#kept.header;
  }
}

const TIMEOUT_MS = 15_000;
/** A phone that was off overnight still gets the push for a waiting card. */
const TTL_SECONDS = 24 * 3600;
const REASON_LENGTH = 200;

/** `busy` may pass by itself, and `refused` is unlikely to. */
export type PostResult =
  | { kind: "accepted" }
  | { kind: "gone" | "tooLarge" | "refused"; problem: string }
  | { kind: "busy"; problem: string; retryAfterMs?: number };

/** The header holds either seconds or a date. */
function retryAfterMs(header = ""): number | undefined {
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return wait > 0 ? wait : undefined;
}

async function reasonIn(response: IncomingMessage): Promise<string> {
  let text = "";
  for await (const chunk of response.setEncoding("utf8")) {
    text += chunk;
    if (text.length > REASON_LENGTH) break;
  }
  return oneLine(text.replace(/\s+/g, " "), REASON_LENGTH);
}

async function resultOf(host: string, response: IncomingMessage): Promise<PostResult> {
  const status = response.statusCode ?? 0;
  const reason = await reasonIn(response).catch(() => "");
  const problem = `${host} answered ${status}${reason ? `: ${reason}` : "."}`;
  if (status < 300) return { kind: "accepted" };
  if (status < 400) return { kind: "refused", problem: `${host} answered with a redirect, which Sayso never follows.` };
  if (status === 404 || status === 410) {
    return { kind: "gone", problem: `${host} no longer knows this device. Open the app there to subscribe again.` };
  }
  if (status === 413) return { kind: "tooLarge", problem };
  // Microsoft's service throttles with 406.
  if (status < 500 && ![406, 408, 429].includes(status)) return { kind: "refused", problem };
  return { kind: "busy", problem, retryAfterMs: retryAfterMs(response.headers["retry-after"]) };
}

/**
 * Encrypts one push and posts it. web-push's own sender signs a new token each time and speaks only HTTPS, and the
 * global fetch would cost the daemon 10 MiB.
 */
export async function post(to: Subscription, token: string, body: string, signal: AbortSignal): Promise<PostResult> {
  const { cipherText } = encrypt(to.p256dh, to.auth, body, "aes128gcm");
  const endpoint = new URL(to.endpoint);
  const request = endpoint.protocol === "https:" ? httpsRequest : httpRequest;
  const agent = await proxyAgent(to.endpoint);
  const headers = {
    authorization: token,
    "content-encoding": "aes128gcm",
    "content-type": "application/octet-stream",
    ttl: TTL_SECONDS,
    urgency: "high",
  };
  return new Promise((resolve) => {
    const posting = request(endpoint, { method: "POST", headers, agent, signal }, (response) => {
      finish(resultOf(endpoint.host, response));
    });
    const fail = (why: string): void => finish({ kind: "busy", problem: `Could not reach ${endpoint.host}: ${why}` });
    // The request's own time-out does not cover a proxy that never answers, or a reply that trickles.
    const timer = setTimeout(() => {
      fail("it did not answer in time.");
      posting.destroy();
    }, TIMEOUT_MS).unref();
    function finish(result: PostResult | Promise<PostResult>): void {
      resolve(result);
      Promise.resolve(result).then(() => clearTimeout(timer));
    }
    posting.on("error", (error: NodeJS.ErrnoException) => fail(oneLine(messageOf(error) || `${error.code}`)));
    posting.end(cipherText);
  });
}
