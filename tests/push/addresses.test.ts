import { afterEach, expect, test, vi } from "vitest";
import { proxyAgent } from "../../desktop/daemon/proxy.ts";
import { endpointProblem, subjectFor } from "../../desktop/daemon/push/web-push.ts";

// Nothing here opens a connection.

afterEach(() => vi.unstubAllEnvs());

function setProxies(variables) {
  for (const name of Object.keys(process.env)) if (/_proxy$/i.test(name)) vi.stubEnv(name, undefined);
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
}

test.each([
  ["https://fcm.googleapis.com/fcm/send/a", []],
  ["https://jmt17.google.com/fcm/send/a", []],
  ["https://updates.push.services.mozilla.com/wpush/v2/a", []],
  ["https://WEB.push.apple.com:443/a", []],
  ["https://wns2-by3p.notify.windows.com/w/?token=a", []],
  ["https://push.example.org/a", ["push.example.org"]],
  ["https://push.example.org:8443/a", [" HTTPS://Push.Example.org:8443/ "]],
  ["http://127.0.0.1:9000/a", ["127.0.0.1"]],
])("%s takes pushes, with pushHosts %j", (endpoint, hosts) => {
  expect(endpointProblem(new URL(endpoint), hosts)).toBeUndefined();
});

test.each([
  ["https://fcm.googleapis.com.example.org/a", [], /not a known push service/],
  ["https://fcm.googleapis.com@example.org/a", [], /not a known push service/],
  ["https://example.org/web.push.apple.com", [], /not a known push service/],
  ["https://notpush.apple.com/a", [], /not a known push service/],
  ["https://fcm.googleapis.com:8443/a", [], /not a known push service/],
  ["http://127.0.0.1:9000/a", [], /add it to "pushHosts"/],
  ["http://127.0.0.1:9000/a", ["127.0.0.1:9001", "", "not a host"], /not a known push service/],
  ["https://sub.push.example.org/a", ["push.example.org"], /not a known push service/],
  ["http://fcm.googleapis.com/a", [], /does not use HTTPS/],
  ["http://push.example.org/a", ["push.example.org"], /does not use HTTPS/],
  ["https://me:secret@fcm.googleapis.com/a", [], /user name or password/],
  ["file:///a", [""], /./],
])("%s is refused, with pushHosts %j", (endpoint, hosts, problem) => {
  expect(endpointProblem(new URL(endpoint), hosts)).toMatch(problem);
});

test("the VAPID subject is the app's host only where that is a public one", () => {
  expect(subjectFor("https://sayso.me.workers.dev:8443/app/")).toBe("https://sayso.me.workers.dev");
  for (const host of ["localhost:7297", "desk", "desk.local", "a.localhost", "192.0.2.1", "[::1]", "desk.home.arpa"]) {
    expect(subjectFor(`https://${host}`)).toBe("mailto:sayso@example.com");
  }
});

test("a socket and a push both follow HTTPS_PROXY, but for loopback and NO_PROXY", async () => {
  setProxies({ HTTPS_PROXY: "http://127.0.0.1:3128", NO_PROXY: ".example.net" });
  for (const url of ["https://example.org", "wss://example.org"]) {
    expect((await proxyAgent(url)).proxy.host).toBe("127.0.0.1:3128");
  }
  for (const url of ["https://a.example.net", "https://localhost", "wss://127.0.0.1:1"]) {
    expect(await proxyAgent(url)).toBeUndefined();
  }
});

test("a proxy with no scheme is a plain HTTP one, as it is for curl", async () => {
  setProxies({ https_proxy: "127.0.0.1:3128" });
  expect((await proxyAgent("https://example.org")).proxy.href).toBe("http://127.0.0.1:3128/");
});

test("a proxy that cannot be used is named without its password", async () => {
  setProxies({ HTTPS_PROXY: "socks5://me:hunter2@127.0.0.1:1080" });
  const error = await proxyAgent("https://example.org").catch((thrown) => thrown);
  expect(error.message).toMatch(/HTTPS_PROXY/);
  expect(error.message).not.toMatch(/hunter2/);
});
