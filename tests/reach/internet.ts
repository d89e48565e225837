import { execFileSync } from "node:child_process";
import { createHash, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { createServer as createTlsServer } from "node:tls";

const names = ["*.trycloudflare.com", "*.example.ts.net", "*.example.workers.dev", "*.temporary.workers.dev"];

/**
 * The public addresses that the tests use, on loopback: a proxy that ends TLS for those names and leads nowhere else.
 * From now on the sandbox's programs go through it. A host leads to the port that is written in a file of its name in
 * `$ROUTES`, so stand-in programs can add their own. A host with no route cannot be reached.
 */
export async function startInternet(sandbox) {
  const [key, cert, routes] = ["key.pem", "cert.pem", "routes"].map((name) => join(sandbox.folder, name));
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=sayso-test".split(
    " ",
  );
  const hosts = `subjectAltName=${names.map((name) => `DNS:${name}`)}`;
  execFileSync("openssl", [...request, "-addext", hosts, "-keyout", key, "-out", cert], { stdio: "ignore" });
  mkdirSync(routes);
  const portOf = (host) => existsSync(join(routes, host)) && Number(readFileSync(join(routes, host), "utf8"));

  const open = new Map();
  const tls = createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }, (socket) => {
    const port = portOf(socket.servername);
    if (port) pipeline(socket, connect(port, "127.0.0.1"), socket, () => socket.destroy());
    else socket.destroy();
  });
  const asked = [];
  const proxy = createServer((_request, response) => response.writeHead(502).end());
  proxy.on("connect", ({ url }, socket) => {
    const [host] = url.split(":");
    asked.push(host);
    socket.on("error", () => {}).on("close", () => open.delete(socket));
    open.set(socket, host);
    if (!portOf(host)) return void socket.destroy();
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    tls.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  sandbox.defer(() => {
    for (const socket of open.keys()) socket.destroy();
    proxy.close();
  });

  const { port } = proxy.address();
  const HTTPS_PROXY = `http://127.0.0.1:${port}`;
  Object.assign(sandbox.env, {
    HTTPS_PROXY,
    NO_PROXY: "127.0.0.1,localhost",
    NODE_EXTRA_CA_CERTS: cert,
    ROUTES: routes,
  });
  const publicKey = new X509Certificate(readFileSync(cert)).publicKey.export({ type: "spki", format: "der" });
  const pin = createHash("sha256").update(publicKey).digest("base64");
  return {
    /** Every host that a connection was asked to. */
    asked,
    route: (url, port) => writeFileSync(join(routes, new URL(url).hostname), `${port}`),
    remove(url) {
      const { hostname } = new URL(url);
      rmSync(join(routes, hostname), { force: true });
      for (const [socket, host] of open) if (host === hostname) socket.destroy();
    },
    chromiumArgs: [`--proxy-server=${HTTPS_PROXY}`, `--ignore-certificate-errors-spki-list=${pin}`],
    firefoxPreferences: { "network.proxy.type": 1, "network.proxy.ssl": "127.0.0.1", "network.proxy.ssl_port": port },
  };
}
