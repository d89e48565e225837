import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { SIGNATURE_BYTES, verifierFor } from "../../shared/link/bytes.ts";
import { open } from "../../shared/link/keyring.ts";
import { cardHash, signedPart } from "../../shared/link/messages.ts";
import { tokenHash } from "../../shared/mailbox/address.ts";
import { openBrowser } from "../support/browser.ts";
import { connectDevice } from "../support/phone.ts";
import { browserPush } from "../support/push-browser.ts";
import { startTestRelay } from "../support/relay.ts";
import { Sandbox } from "../support/sandbox.ts";
import { goTo } from "./paired.ts";

// What a release has stored must open in every later one.

const text = readFileSync(join(import.meta.dirname, "stored", "database-1.json"), "utf8");
const { desktopToken, stores } = JSON.parse(text);
const link = stores.links.records[0].value;

/** Runs in a page, and uses none of the app's code. */
async function restore(text) {
  const revive = (_, value) => {
    if (value?.$map) return new Map(value.$map);
    if (value?.$bytes) return Uint8Array.from(atob(value.$bytes), (byte) => byte.charCodeAt(0));
    return value === "$RELAY" ? location.origin : value;
  };
  const { version, stores } = JSON.parse(text, revive);
  const curve = { name: "ECDSA", namedCurve: "P-256" };
  for (const { value } of stores.links.records) {
    value.signingKey = await crypto.subtle.importKey("jwk", value.signingKey.$signingKey, curve, false, ["sign"]);
  }
  const opening = indexedDB.open("sayso", version);
  opening.onupgradeneeded = () => {
    for (const [name, { keyPath, records }] of Object.entries(stores)) {
      const store = opening.result.createObjectStore(name, { keyPath });
      for (const { key, value } of records) store.put(value, keyPath ? undefined : key);
    }
  };
  await new Promise((onsuccess, onerror) => Object.assign(opening, { onsuccess, onerror }));
  opening.result.close();
}

/** Stands where the link's desktop stood, and gathers the messages that bear the device's signature. */
async function listenAsDesktop(sandbox, relay) {
  const { x, y } = link.signingKey.$signingKey;
  const point = Buffer.concat([Buffer.of(4), Buffer.from(x, "base64url"), Buffer.from(y, "base64url")]);
  const verify = verifierFor(point.toString("base64url"));
  const messages = [];
  const frame = async (_key, sealed) => {
    const content = open(link.keyring, "toDesktop", sealed);
    const [signature, json] = [content.slice(0, SIGNATURE_BYTES), content.slice(SIGNATURE_BYTES)];
    if (await verify(signature, signedPart(link.id, json))) messages.push(JSON.parse(Buffer.from(json)));
  };
  const address = { relay: relay.url, end: "desktop", token: desktopToken, peer: await tokenHash(link.address.token) };
  await new Promise((ready) => sandbox.defer(connectDevice(address, { frame, ready, peer() {}, down() {} }).close));
  return messages;
}

const sandbox = new Sandbox();
let phone;
let heard;

beforeAll(async () => {
  const relay = await startTestRelay(sandbox, { open: true });
  heard = await listenAsDesktop(sandbox, relay);
  const push = browserPush();
  push.subscription = stores.values.records.find(({ key }) => key === "subscription").value.subscription;
  phone = await openBrowser(sandbox, { prepare: push.prepare });
  await phone.page.goto(`${relay.url}/health`);
  await phone.page.evaluate(restore, text);
  await phone.page.goto(relay.url);
});
afterAll(() => sandbox.close());

async function openRow(name) {
  await goTo(phone, "Inbox");
  await phone.page.locator(".row", { hasText: name }).click();
}

test("version 1's inbox opens with its cards, its queued answer and its history", async () => {
  await phone.shows("8 waiting");
  expect(await phone.page.locator(".status-line").allInnerTexts()).toEqual([
    expect.stringMatching(/^make queued\s+(Queued|Sent)/),
    expect.stringMatching(/^npm run lint\s+Allowed here · Resumed/),
  ]);
});

test.each([
  ["command", "rm -f notes.txt", (page) => page.getByLabel("Reason").inputValue(), "Half a thought"],
  ["edit", "Changes 1 file", (page) => page.locator(".diff ins").innerText(), "two"],
  ["tool", "create_issue", (page) => page.locator("dd").first().innerText(), "Invoice test fails after 23:00 UTC"],
  ["plan", "A plan to review", (page) => page.locator(".markdown li p").innerText(), "Keep Redis."],
  ["question", "4 questions", (page) => page.locator("h1.prose").innerText(), "Which checks should block a merge?"],
  ["form", "A form from", (page) => page.getByLabel("Title").inputValue(), "Flaky test"],
  ["link", "A page to open", (page) => page.locator(".host").innerText(), "auth.example.com"],
  ["notice", "Needs you at the desk", (page) => page.locator("h1.prose").innerText(), "Trust this folder?"],
])("version 1's %s card opens, with any draft", async (_, row, read, expected) => {
  await openRow(row);
  await expect.poll(() => read(phone.page)).toBe(expected);
});

test("version 1's grants and settings are all there", async () => {
  await goTo(phone, "Inbox");
  await goTo(phone, "Grants");
  await phone.shows("Exactly npm run lint");
  await phone.shows("It still applies until the desktop confirms");
  await goTo(phone, "Settings");
  await phone.shows("Notifications are on.");
  await phone.page.getByRole("checkbox", { name: "Hide details", checked: true }).waitFor();
  expect(await phone.page.innerText(".facts")).toMatch(/Pocket.*allow always.*Tablet/s);
});

test("version 1's queued answer and note go out, and its keys sign and seal a new answer", async () => {
  const [queued, , edit] = stores.cards.records.map(({ value }) => value);
  await openRow("Changes 1 file");
  await phone.tap("Allow once");
  const answers = [
    { card: queued.number, hash: await cardHash(queued), answer: { choice: "deny", text: "Not today." } },
    { card: edit.number, hash: await cardHash(edit), answer: { choice: "allow" } },
  ];
  const messages = [...answers, { type: "notes", notes: link.notes }];
  await expect.poll(() => heard).toEqual(expect.arrayContaining(messages.map((part) => expect.objectContaining(part))));
  expect(phone.errors).toEqual([]);
});

test("version 1's signing key moves to a record of its own, so a push can be opened where keys cannot be read", async () => {
  const read = async (id) => {
    const result = (request) => new Promise((done) => request.addEventListener("success", () => done(request.result)));
    const database = await result(indexedDB.open("sayso"));
    const get = (store) => result(database.transaction(store).objectStore(store).get(id));
    const [record, key] = await Promise.all([get("links"), get("signingKeys")]);
    database.close();
    return [record, { key }].map((fields) => Object.values(fields).some((value) => value instanceof CryptoKey));
  };
  expect(await phone.page.evaluate(read, link.id)).toEqual([false, true]);
});
