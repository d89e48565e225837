import fc from "fast-check";
import { expect, test } from "vitest";
import { fetchFrames, putFrame } from "../../shared/mailbox/http.ts";
import { encode, readFromRelay } from "../../shared/mailbox/wire.ts";
import { onEachHost } from "./each-host.ts";
import { bareSocket, bytes, credentials, newAddresses, post, readyEnd } from "./ends.ts";

const seeded = { seed: 7297, numRuns: 60 };
const line = (head, rest = "") => bytes(`${JSON.stringify(head)}\n${rest}`);
const neverRight = fc.oneof(
  fc.constantFrom(null, true, -1, 1.5, 1e300, "", "x".repeat(300), [null], [[]]),
  fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 })),
);

/** Ways to spoil a good message: each gives one that no relay may accept. */
function spoiled(head, rest = "") {
  const good = line(head, rest);
  return fc.oneof(
    fc.uint8Array({ maxLength: 200 }),
    fc.jsonValue().map((value) => line(value)),
    fc.nat(good.length - 1).map((length) => good.subarray(0, length)),
    fc.constant(bytes(`${"[".repeat(5000)}${"]".repeat(5000)}\n`)),
    fc.constantFrom("mode", "constructor", "mailbox").map((name) => line({ ...head, [name]: 1 }, rest)),
    fc.constantFrom(...Object.keys(head)).map((name) => line({ ...head, [name]: undefined }, rest)),
    {
      weight: 5,
      arbitrary: fc
        .tuple(fc.constantFrom(...Object.keys(head)), neverRight)
        .map(([name, value]) => line({ ...head, [name]: value }, rest)),
    },
  );
}

const put = { type: "put", key: "card", version: 2, size: 7 };
const refusal = { type: "down", code: "version" };

onEachHost(() => {
  test("a malformed hello is refused", async ({ sandbox, desktop }) => {
    const property = fc.asyncProperty(spoiled({ type: "hello", ...credentials(desktop) }), async (message) => {
      const bare = await bareSocket(sandbox, desktop);
      bare.socket.send(message);
      await bare.closed;
      expect(bare.heard).toEqual([refusal]);
    });
    await fc.assert(property, seeded);
  });

  test("a malformed command or request is refused and changes nothing", async ({ sandbox, relay, desktop, device }) => {
    await (await readyEnd(sandbox, desktop)).store("card", 1, bytes("kept"));
    const commands = fc.oneof(
      spoiled(put, "spoiled"),
      spoiled({ type: "drop", key: "card" }),
      fc.constantFrom(line(put, "longer than its size"), line({ type: "drop", key: "card" }, "x"), "text"),
    );
    const onSocket = fc.asyncProperty(commands, async (message) => {
      const bare = await bareSocket(sandbox, desktop);
      bare.hello();
      await bare.hears("ready");
      bare.socket.send(message);
      bare.send({ type: "drop", key: "card" });
      await bare.closed;
      expect(bare.heard.slice(1)).toEqual([refusal]);
    });
    await fc.assert(onSocket, seeded);
    const overHttp = fc.asyncProperty(spoiled({ ...put, ...credentials(desktop) }, "spoiled"), async (body) => {
      expect(await post(desktop, body)).toMatchObject({ status: 400, message: refusal });
    });
    await fc.assert(overHttp, seeded);
    expect(await fetchFrames(fetch, device)).toEqual(new Map([["card", bytes("kept")]]));
    expect(relay.log()).not.toContain("failed");
  });

  test("any key and any bytes come back as they were put", async ({ sandbox, desktop, device }) => {
    await readyEnd(sandbox, desktop);
    const keys = fc.oneof(fc.string({ minLength: 1, maxLength: 128 }), fc.constantFrom("__proto__", "1", "' OR 1 --"));
    const property = fc.asyncProperty(keys, fc.uint8Array(), async (key, frame) => {
      await putFrame(fetch, desktop, key, 1, frame);
      expect(await fetchFrames(fetch, device, [key])).toEqual(new Map([[key, frame]]));
    });
    await fc.assert(property, { ...seeded, numRuns: 30 });
  });
});

test("a malformed reply from a relay is an error at the end, never a frame, a receipt or a hang", async () => {
  const { device } = await newAddresses("https://relay.example");
  const frame = { type: "frame", key: "card", version: 1, size: 4 };
  const replies = fc.oneof(
    fc.uint8Array({ minLength: 1 }),
    fc.constantFrom(-1, -50, 0.5, 5, 1e300, "4", null).map((size) => line({ ...frame, size }, "card")),
    fc.string().map((code) => encode({ type: "down", code })),
    fc.constant(bytes("<html>Sign in to this network</html>\n")),
  );
  const property = fc.asyncProperty(replies, fc.constantFrom(200, 400), async (reply, status) => {
    const lying = async () => new Response(reply, { status });
    expect(() => readFromRelay(reply)).not.toThrow();
    await expect(fetchFrames(lying, device)).rejects.toThrow("The relay cannot be reached.");
    await expect(putFrame(lying, device, "k", 1, reply)).rejects.toThrow("The relay cannot be reached.");
  });
  await fc.assert(property, { ...seeded, numRuns: 300 });
});
