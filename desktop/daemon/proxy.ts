import type { Agent } from "node:http";
import { HttpsProxyAgent } from "https-proxy-agent";
import { getProxyForUrl } from "proxy-from-env";
import { isLoopback } from "../../shared/url.ts";

/** The agent that reaches `url` through the proxy that the environment names for it, if it names one. */
export async function proxyAgent(url: string): Promise<Agent | undefined> {
  // A socket follows HTTPS_PROXY, as in browsers. Nobody sets WSS_PROXY.
  const target = new URL(url.replace(/^ws/, "http"));
  const values = Object.entries(process.env).flatMap(
    ([name, value]) => (/^(https?|all)_proxy$/i.test(name) && value) || [],
  );
  if (values.length === 0 || isLoopback(url)) return undefined;
  const found = getProxyForUrl(target.href);
  if (!found) return undefined;
  // The library gives a bare host the target's scheme. To curl, and to whoever set it, that is a plain HTTP proxy.
  const proxy = values.includes(found) ? found : found.replace(/^https/, "http");
  // The value may hold a password, so the error does not repeat it.
  if (!/^https?:/i.test(proxy) || !URL.canParse(proxy)) {
    throw new Error("The proxy is not an http:// or https:// address. Fix HTTPS_PROXY, or add this host to NO_PROXY.");
  }
  return new HttpsProxyAgent(proxy);
}
