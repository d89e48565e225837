import { createHash, randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { serve } from "@hono/node-server";
import { Hono } from "hono";
import { Miniflare } from "miniflare";
import { freePort } from "../support/sandbox.ts";

const hex = () => randomBytes(16).toString("hex");
const jwt = (claims) => ["e30", Buffer.from(JSON.stringify(claims)).toString("base64url"), "signature"].join(".");
const ok = (result) => Response.json({ success: true, errors: [], messages: [], result });
const error = (status, code, message) =>
  Response.json({ success: false, errors: [{ code, message }], messages: [], result: null }, { status });

/** The bindings that Cloudflare's list of products for temporary accounts covers, among those that Sayso has. */
const temporaryBindings = ["assets", "durable_object_namespace", "secret_text", "plain_text"];

/** What was uploaded, and nothing else, in local workerd. */
async function runWorker(folder, { metadata, code, assets }) {
  const directory = join(folder, "assets");
  rmSync(directory, { recursive: true, force: true });
  for (const [path, bytes] of assets) {
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    writeFileSync(join(directory, path), bytes);
  }
  const named = (types, value) =>
    Object.fromEntries(
      metadata.bindings.filter(({ type }) => types.includes(type)).map((one) => [one.name, value(one)]),
    );
  const { run_worker_first, ...assetConfig } = metadata.assets.config;
  const port = await freePort();
  const miniflare = new Miniflare({
    modules: [{ type: "ESModule", path: join(folder, metadata.main_module), contents: code }],
    modulesRoot: folder,
    compatibilityDate: metadata.compatibility_date,
    bindings: named(["secret_text", "plain_text"], ({ text }) => text),
    durableObjects: named(["durable_object_namespace"], (one) => ({ className: one.class_name, useSQLite: true })),
    ratelimits: named(["ratelimit"], ({ simple }) => ({ simple })),
    assets: {
      directory,
      binding: metadata.bindings.find(({ type }) => type === "assets").name,
      routerConfig: { has_user_worker: true, invoke_user_worker_ahead_of_assets: run_worker_first },
      assetConfig,
    },
    host: "127.0.0.1",
    port,
    cf: false,
    defaultPersistRoot: folder,
  });
  await miniflare.ready;
  return { port, stop: () => miniflare.dispose() };
}

/**
 * Cloudflare's API on loopback, as wrangler's source and Cloudflare's docs describe it. Each account holds one Worker,
 * which then answers at its workers.dev address in `internet`.
 */
export async function startCloudflareApi(sandbox, internet) {
  const challenge = { challengeToken: hex(), seed: randomBytes(32).toString("base64url"), k: 2, g: 3 };
  const uploaded = new Map();
  const api = {
    accounts: [],
    /** The calls that it has no answer for. */
    unknown: [],
    isThrottled: false,
    addAccount(details) {
      api.accounts.push({ id: hex(), token: hex(), ...details });
      return api.accounts.at(-1);
    },
  };
  const app = new Hono().basePath("/client/v4");
  app.notFound(({ req }) => api.unknown.push(`${req.method} ${req.path}`) && error(404, 7000, "No route for that URI"));

  app.post("/provisioning/previews/challenge", () => ok(challenge));
  app.post("/provisioning/previews", async ({ req }) => {
    if (api.isThrottled) return error(429, 971, "Please wait and consider throttling your request speed");
    const { acceptTermsOfService, solution } = await req.json();
    let hash = Buffer.from(challenge.seed, "base64url");
    for (let round = 0; round <= challenge.k * challenge.g; round++) hash = createHash("sha256").update(hash).digest();
    const isSolved = Buffer.from(solution.checkpoints, "base64").subarray(-32).equals(hash);
    if (acceptTermsOfService !== "yes" || !isSolved) return error(400, 1001, "Invalid request");
    const claimUrl = `https://dash.cloudflare.com/claim-preview?claimToken=${hex()}`;
    const { id, token } = api.addAccount({ isTemporary: true, subdomain: "temporary", claimUrl });
    const expiresAt = new Date(Date.now() + 60 * 60_000).toISOString();
    return ok({ account: { id, name: "Temporary", apiToken: token, expiresAt }, claim: { url: claimUrl, expiresAt } });
  });

  app.post("/accounts/:id/workers/assets/upload", async ({ req }) => {
    for (const [hash, file] of await req.formData()) uploaded.set(hash, Buffer.from(await file.text(), "base64"));
    return ok({ jwt: jwt({ complete: true }) });
  });

  const inAccount = (method, path, answer) =>
    app.on(method, `/accounts/:id/workers${path}`, ({ req }) => {
      const account = api.accounts.find(
        ({ id, token }) => id === req.param("id") && req.header("authorization") === `Bearer ${token}`,
      );
      return account ? answer(account, req) : error(403, 10000, "Authentication error");
    });
  const inWorker = (method, path, answer) =>
    inAccount(method, path, (account, req) =>
      account.upload ? answer(account, req) : error(404, 10007, "This Worker does not exist on your account."),
    );

  inAccount("GET", "/subdomain", ({ subdomain }) =>
    subdomain ? ok({ subdomain }) : error(404, 10007, "You do not have a workers.dev subdomain."),
  );
  inAccount("GET", "/subdomains/:name", (_account, req) =>
    req.param("name") === "taken"
      ? error(403, 10031, "Subdomain is unavailable.")
      : error(404, 10032, "Subdomain is available."),
  );
  inAccount("PUT", "/subdomain", async (account, req) => ok(Object.assign(account, await req.json())));
  inAccount("GET", "/scripts", ({ upload, name }) => ok(upload ? [{ id: name, migration_tag: "v1" }] : []));
  inAccount("POST", "/scripts/:name/assets-upload-session", async (account, req) => {
    account.manifest = (await req.json()).manifest;
    const missing = Object.values(account.manifest).flatMap(({ hash }) => (uploaded.has(hash) ? [] : [hash]));
    return ok({ jwt: jwt({ exp: Date.now() / 1000 + 3600 }), buckets: missing.length > 0 ? [missing] : [] });
  });
  inAccount("PUT", "/scripts/:name", async (account, req) => {
    if (!account.subdomain) return error(403, 10063, "You need a workers.dev subdomain in order to proceed.");
    const form = await req.formData();
    const metadata = JSON.parse(form.get("metadata"));
    const refused = account.isTemporary && metadata.bindings.find(({ type }) => !temporaryBindings.includes(type));
    if (refused) return error(403, 10023, `This account cannot use bindings of type ${refused.type}.`);
    const assets = Object.entries(account.manifest).map(([path, { hash }]) => [path, uploaded.get(hash)]);
    account.upload = { metadata, code: await form.get(metadata.main_module).text(), assets };
    account.name = req.param("name");
    return ok({ id: account.name, etag: hex(), tag: hex(), deployment_id: randomUUID().replaceAll("-", "") });
  });
  inWorker("GET", "/services/:name", () =>
    ok({ default_environment: { script: { tag: "tag", last_deployed_from: "wrangler" } } }),
  );
  inWorker("GET", "/scripts/:name/deployments", () => ok({ deployments: [] }));
  inWorker("GET", "/scripts/:name/secrets", () => ok([]));
  inWorker("GET", "/scripts/:name/settings", ({ upload }) => ok({ bindings: upload.metadata.bindings }));
  inWorker("GET", "/workers/:name", ({ worker }) =>
    ok({ subdomain: { enabled: Boolean(worker), previews_enabled: false } }),
  );
  inWorker("GET", "/scripts/:name/subdomain", ({ worker }) =>
    ok({ enabled: Boolean(worker), previews_enabled: false }),
  );
  inWorker("POST", "/scripts/:name/subdomain", async (account, req) => {
    account.url = `https://${account.name}.${account.subdomain}.workers.dev`;
    account.worker = await runWorker(join(sandbox.folder, account.id), account.upload);
    sandbox.defer(account.worker.stop);
    internet.route(account.url, account.worker.port);
    return ok(await req.json());
  });

  const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  sandbox.defer(() => server.close().closeAllConnections());
  Object.assign(sandbox.env, {
    CLOUDFLARE_API_BASE_URL: `http://127.0.0.1:${server.address().port}/client/v4`,
    // The banner looks for a newer wrangler.
    WRANGLER_HIDE_BANNER: "true",
    WRANGLER_SEND_ERROR_REPORTS: "false",
  });
  return api;
}
