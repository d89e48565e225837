import { readdirSync, readFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { expect, test } from "vitest";
import { root } from "../support/sandbox.ts";
import { onEachHost } from "./each-host.ts";

const folder = join(root, "dist", "app");
const script = `assets/${readdirSync(join(folder, "assets")).find((name) => /^index.*\.js$/.test(name))}`;

onEachHost(() => {
  test("the app's files are served byte for byte, and only hashed ones are cached unchecked", async ({ relay }) => {
    for (const [path, file, type, cache] of [
      ["", "index.html", /^text\/html/, "no-cache"],
      ["index.html", "index.html", /^text\/html/, "no-cache"],
      ["sw.js", "sw.js", /javascript/, "no-cache"],
      ["manifest.webmanifest", "manifest.webmanifest", /^application\/manifest\+json/, "no-cache"],
      [`${script}?query`, script, /javascript/, "public, max-age=31536000, immutable"],
    ]) {
      const response = await fetch(`${relay.url}/${path}`, { redirect: "error" });
      expect(await response.text()).toBe(readFileSync(join(folder, file), "utf8"));
      expect(response.headers.get("content-type")).toMatch(type);
      expect(response.headers.get("cache-control")).toBe(cache);
      expect(response.headers.get("x-content-type-options")).toBe("nosniff");
      expect(response.headers.has("content-security-policy")).toBe(file !== script);
    }
  });

  test("the page can run only its own code, and cannot be framed", async ({ relay }) => {
    const { headers } = await fetch(relay.url);
    const policy = headers.get("content-security-policy");
    expect(policy.split("; ")).toEqual(
      expect.arrayContaining(["default-src 'none'", "script-src 'self'", "frame-ancestors 'none'", "base-uri 'none'"]),
    );
    expect(policy).not.toMatch(/unsafe| http:[ ;]| ws:[ ;]/);
    expect([headers.get("x-frame-options"), headers.get("x-content-type-options")]).toEqual(["DENY", "nosniff"]);
  });

  test("a file is gzipped for those who ask, and not sent again while it is unchanged", async ({ relay }) => {
    const ask = async (headers) => {
      const response = await fetch(`${relay.url}/sw.js`, { headers });
      await response.arrayBuffer();
      return response;
    };
    const { headers } = await ask({ "accept-encoding": "gzip" });
    expect(headers.get("content-encoding")).toBe("gzip");
    expect((await ask({ "accept-encoding": "identity" })).headers.get("content-encoding")).toBeNull();
    expect((await ask({ "if-none-match": headers.get("etag") })).status).toBe(304);
  });

  test("a script comes whole to a browser that asks for Brotli", async ({ relay }) => {
    const response = await fetch(`${relay.url}/${script}`, { headers: { "accept-encoding": "br" } });
    expect(response.headers.get("content-encoding")).toBe("br");
    expect(response.headers.get("content-type")).toMatch(/javascript/);
    expect(await response.text()).toBe(readFileSync(join(folder, script), "utf8"));
  });

  test("nothing outside the app is served, and a missing file is not cached", async ({ relay }) => {
    for (const path of [
      "/../sayso.js",
      "/%2e%2e/sayso.js",
      "/assets/..%2f..%2fsayso.js",
      "/assets",
      "/assets/old.js",
    ]) {
      const response = await new Promise((resolve) => get({ host: "127.0.0.1", port: relay.port, path }, resolve));
      expect(`${response.resume().statusCode} ${response.headers["cache-control"]}`, path).toMatch(
        /^400 |^404 no-cache/,
      );
    }
  });
});
