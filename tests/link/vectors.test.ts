import { createHash, hkdfSync } from "node:crypto";
import { join } from "node:path";
import { build } from "vite";
import { expect, test } from "vitest";
import { CRYPTO_VERSION } from "../../shared/link/bytes.ts";
import { openBrowser } from "../support/browser.ts";
import { scratch } from "../support/scratch.ts";
import { computeVectors } from "./compute-vectors.ts";
import { expected, given, wire } from "./vectors.json";

test("the link gives its fixed vectors in Node", async () => {
  expect(wire).toBe(CRYPTO_VERSION);
  expect(await computeVectors(given)).toEqual(expected);
});

test("the link gives its fixed vectors in Chromium", async () => {
  const lib = { entry: join(import.meta.dirname, "compute-vectors.ts"), formats: ["iife"], name: "link" };
  const [{ output }] = await build({ configFile: false, logLevel: "error", build: { lib, write: false } });
  const { context, page } = await openBrowser(scratch());
  await context.route("http://localhost/", (route) => route.fulfill({ contentType: "text/html", body: "" }));
  await page.goto("http://localhost/");
  await page.addScriptTag({ content: output[0].code });
  expect(await page.evaluate((inputs) => link.computeVectors(inputs), given)).toEqual(expected);
});

test("the vectors follow from the protocol as the manual gives it, with none of the product's code", () => {
  const labelled = (label, ...fields) =>
    Buffer.concat(
      [`sayso/1 ${label}`, ...fields].flatMap((field) => {
        const length = Buffer.alloc(4);
        length.writeUInt32BE(Buffer.byteLength(field));
        return [length, Buffer.from(field)];
      }),
    );
  const hash = (...fields) =>
    createHash("sha256")
      .update(labelled(...fields))
      .digest("base64url");
  const derive = (key, ...fields) =>
    Buffer.from(hkdfSync("sha256", Buffer.from(key, "base64url"), "", labelled(...fields), 32)).toString("base64url");
  const { key, signingKey, name } = given.identity;
  const [root] = expected.roots;
  const secondChain = derive(derive(root, "first epoch"), "next epoch");

  expect(expected.commitment).toBe(hash("pairing commitment", key, signingKey, name));
  expect(expected.pairingToken).toBe(derive(given.secret, "pairing token", "device"));
  expect(Number(expected.digits)).toBe(
    Number(Buffer.from(derive(root, "digits"), "base64url").readBigUInt64BE() % 1_000_000n),
  );
  expect(expected.epochs[1]).toEqual({
    epoch: 1,
    toDevice: derive(secondChain, "to device"),
    toDesktop: derive(secondChain, "to desktop"),
  });
  expect(expected.cardHash).toBe(hash("card", JSON.stringify(given.card)));
});
