import { request } from "node:http";
import { json } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { fieldsOf } from "../../desktop/daemon/cards/fields.ts";
import { Database } from "../../desktop/daemon/database.ts";
import { Reads } from "../../desktop/daemon/runs/store.ts";
import { fieldProblem } from "../../shared/form.ts";
import { limits } from "../../shared/limits.ts";
import { randomId, toJson } from "../../shared/link/bytes.ts";
import { receive } from "../../shared/link/device/exchange.ts";
import { newDeviceLink } from "../../shared/link/device/link.ts";
import { firstKeyring, open, seal } from "../../shared/link/keyring.ts";
import { readInvitation } from "../../shared/link/pairing/code.ts";
import { putFrame } from "../../shared/mailbox/http.ts";
import { given } from "../link/vectors.json";
import { startDesktop } from "../support/desktop.ts";
import { mangled } from "../support/mangle.ts";
import { paired } from "../support/paired.ts";
import { Phone } from "../support/phone.ts";
import { answerMessage, sendRaw } from "../support/raw.ts";
import { scratch } from "../support/scratch.ts";

const seeded = (numRuns) => ({ seed: 11, numRuns });

test("a frame with any byte changed, added or cut off does not open", async () => {
  const keyring = await firstKeyring(randomId());
  const frame = seal(keyring, "toDevice", toJson("hello"));
  const at = fc.nat(frame.length - 1);
  const broken = fc.oneof(
    fc.tuple(at, fc.integer({ min: 1, max: 255 })).map(([index, bits]) => frame.with(index, frame[index] ^ bits)),
    at.map((length) => frame.subarray(0, length)),
    fc.uint8Array({ minLength: 1 }).map((tail) => Buffer.concat([frame, tail])),
    fc.uint8Array({ maxLength: 200 }),
  );
  fc.assert(
    fc.property(broken, (bytes) => open(keyring, "toDevice", bytes) === undefined),
    seeded(3000),
  );
});

test("a malformed message from a desktop never crashes a device, or leaves it a card that it cannot draw", async () => {
  const keyring = await firstKeyring(randomId());
  const standing = { change: 1, open: [[1, 1]], notes: 0, oldest: 0 };
  const update = { type: "update", standing, version: 1, content: { type: "card", card: given.card } };
  const property = fc.asyncProperty(mangled(update), async (message) => {
    const phone = new Phone(newDeviceLink({ id: "link", keyring }, "desktop"));
    await receive(phone.store, "link", [seal(keyring, "toDevice", toJson(message))]);
    for (const { body, choices } of phone.cards)
      expect([typeof body.command, Array.isArray(choices)]).toEqual(["string", true]);
  });
  await fc.assert(property, seeded(1000));
});

test("a malformed answer or frame from a device allows nothing, and the desktop goes on", async () => {
  const { desktop, phone } = await paired();
  const asking = desktop.ask("npm publish");
  const card = await phone.card();
  const whole = await answerMessage(card, { choice: "allow" });
  // Another id still makes a good answer.
  const broken = mangled(whole).filter(
    (message) => JSON.stringify({ ...message, id: whole.id }) !== JSON.stringify(whole),
  );
  for (const message of fc.sample(broken, seeded(200))) await sendRaw(phone, message);
  for (const bytes of fc.sample(fc.uint8Array({ minLength: 1 }), seeded(50))) {
    await putFrame(fetch, phone.link.address, randomId(), 0, bytes);
  }
  await sendRaw(phone, await answerMessage(card, { choice: "deny", text: "x".repeat(limits.answerTextBytes + 1) }));
  await phone.caughtUp();
  expect(await desktop.client.call("inbox", {})).toHaveLength(1);
  await phone.answer(card, "deny");
  expect((await asking.resume()).kind).toBe("deny");
});

test("a malformed request on the socket is refused by name or raises a card, and is never allowed", async () => {
  const desktop = await startDesktop(scratch());
  const requests = [
    { kind: "command", tool: "Bash", command: "npm test", cwd: ".", input: { timeout: 1 } },
    { kind: "edit", tool: "Edit", changes: [{ type: "patch", path: "a", diff: "@@ -1 +1 @@\n-a\n+b\n" }] },
    { kind: "fetch", tool: "WebFetch", url: "https://example.com/" },
    { kind: "question", questions: [{ id: "a", text: "Which?", options: [{ label: "One" }] }] },
    { kind: "form", server: "s", message: "m", schema: { properties: { a: { type: "string", enum: ["x"] } } } },
  ];
  const asks = fc.oneof(...requests.map((one) => mangled({ run: desktop.run({ id: "run" }), request: one })));
  for (const params of fc.sample(asks, seeded(400))) {
    const id = randomId();
    let reply;
    const asked = desktop.client.call("ask", { ...params, id }).then(
      ({ decision }) => (reply = decision.kind),
      (error) => (reply = `${error.name}: ${error.message}`),
    );
    while (!reply && (await desktop.client.call("inbox", {})).length === 0);
    await desktop.client.call("settle", { id, ending: { type: "withdrawn", reason: "Next." } });
    await asked;
    expect(reply, JSON.stringify(params)).toMatch(/^(none|deny|SaysoError: .*(missing or wrong|same id))/);
  }
});

test("a request past the socket's limit is refused before it has all been sent", async () => {
  const { home, client } = await startDesktop(scratch());
  const reply = await new Promise((resolve, reject) => {
    const upload = request({ socketPath: home.socket, method: "POST", path: "/v1/ask" }, (response) => {
      json(response)
        .then(resolve)
        .finally(() => upload.destroy());
    });
    upload.on("error", reject).write(Buffer.alloc(limits.socketBytes + 1, " "));
  });
  expect(reply).toEqual({ error: expect.stringContaining("16 MiB") });
  expect((await client.call("status", {})).waiting).toEqual([]);
});

test("a request of too many values or levels is refused, and punctuation inside its strings does not count", async () => {
  const desktop = await startDesktop(scratch());
  const upload = (data) => desktop.ask({ kind: "tool", tool: "upload", input: { data } });
  await expect(upload(Array(2_000_000).fill({})).released).rejects.toThrow(/limit of [\d,]+ JSON values/);
  await expect(upload(JSON.parse("[".repeat(70) + "]".repeat(70))).released).rejects.toThrow("64 levels");
  upload(['\\",[{'.repeat(100_000), "\\", ",".repeat(100_000), Array(1000).fill([[]])]);
  await expect.poll(async () => (await desktop.client.call("status", {})).waiting).toHaveLength(1);
});

test("a gated run's read of a file is remembered whatever characters are in its path", () => {
  const reads = new Reads(new Database(":memory:"));
  const known = ['/ü😀"', "/a\0b", "/\ud800"].map((path, index) => ({ path, seen: `${index}` }));
  reads.add("run", known);
  expect(reads.find("run", ["/a", ...known.map(({ path }) => path)])).toEqual(known);
});

test("any form schema gives either a reason, or fields whose defaults are valid", () => {
  const properties = {
    name: { type: "string", format: "email", minLength: 3, default: "a@b.example" },
    count: { type: "integer", minimum: 1, maximum: 9, default: 2 },
    place: { type: "string", oneOf: [{ const: "a", title: "A" }], default: "a" },
    tags: { type: "array", items: { enum: ["x", "y"] }, maxItems: 1, default: ["x"] },
    constructor: { type: "boolean", default: true },
  };
  const schema = { type: "object", properties, required: ["name"] };
  expect(fieldsOf(schema).fields.map(({ type }) => type)).toEqual([
    "text",
    "integer",
    "select",
    "multiselect",
    "checkbox",
  ]);
  const property = fc.property(fc.oneof(mangled(schema), fc.jsonValue()), (any) => {
    const { fields = [], problem } = fieldsOf(any);
    expect(problem ?? "Its").toMatch(/^Its/);
    for (const field of fields) expect(fieldProblem({ ...field, required: false }, field.default)).toBe(undefined);
  });
  fc.assert(property, seeded(2000));
});

test("any text typed as a pairing code gets a sentence that says what is wrong", () => {
  const typed = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.webUrl(),
    fc.string().map((text) => `https://a.example/#pair=${text}`),
  );
  const property = fc.property(typed, (text) => {
    expect(() => readInvitation(text)).toThrow(/pairing code|pairing link|typo/);
  });
  fc.assert(property, seeded(1000));
});
