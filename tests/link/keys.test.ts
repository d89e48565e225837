import { expect, test } from "vitest";
import { limits } from "../../shared/limits.ts";
import { fromBase64, randomId, toBase64, toJson } from "../../shared/link/bytes.ts";
import { oldestEpoch, rotateKeys } from "../../shared/link/desktop.ts";
import { receive } from "../../shared/link/device/exchange.ts";
import { newDeviceLink } from "../../shared/link/device/link.ts";
import { advance, firstKeyring, open, seal } from "../../shared/link/keyring.ts";
import { receiveFromDevice } from "../../shared/link/pairing/desktop.ts";
import { commit, receiveFromDesktop } from "../../shared/link/pairing/device.ts";
import { commitmentTo, newKeyPair, rendezvous, sealJson } from "../../shared/link/pairing/exchange.ts";
import { Phone } from "../support/phone.ts";

const ZERO = toBase64(new Uint8Array(32));

test("keys stolen from either end open no traffic whose frames have expired", async () => {
  const keyring = await firstKeyring(randomId());
  let desktop = { keyring, epochsBegan: [0], lastSeenEpoch: 0 };
  const phone = new Phone(newDeviceLink({ id: "link", keyring }, "desktop"));
  const recorded = [];
  for (let day = 0; day <= 12; day++) {
    desktop = { ...desktop, ...(await rotateKeys(desktop, day * limits.epochMs)) };
    const standing = { change: day, open: [], notes: 0, oldest: oldestEpoch(desktop) };
    recorded.push(seal(desktop.keyring, "toDevice", toJson({ type: "catchUp", standing })));
    await receive(phone.store, "link", [recorded[day]]);
    desktop.lastSeenEpoch = phone.link.keyring.current;
  }
  for (const stolen of [desktop.keyring, phone.link.keyring]) {
    const ahead = await advance(await advance(stolen));
    const opens = recorded.flatMap((frame, day) => (open(ahead, "toDevice", frame) ? day : []));
    expect(opens).toEqual([5, 6, 7, 8, 9, 10, 11, 12]);
    expect(JSON.stringify(stolen)).not.toContain(keyring.keys[0].toDevice);
  }
});

test("a frame opens only in its own direction and on its own link, and its size gives away little", async () => {
  const [keyring, other] = [await firstKeyring(randomId()), await firstKeyring(randomId())];
  const frame = seal(keyring, "toDevice", toJson("hello"));
  expect([open(keyring, "toDesktop", frame), open(other, "toDevice", frame)]).toEqual([undefined, undefined]);
  const sizes = [0, 900, 1000, 2500, 3000, 9000].map((size) => seal(keyring, "toDevice", new Uint8Array(size)).length);
  expect(sizes).toEqual([1024, 1024, 2560, 2560, 4096, 16_384]);
  expect(() => seal(keyring, "toDevice", new Uint8Array(limits.frameBytes))).toThrow("1 MiB");
});

async function halfway() {
  const place = await rendezvous(randomId(), "https://relay.example", "desktop");
  const toDesktop = (state, message) => receiveFromDevice(place, state, sealJson(place.toDesktop, message));
  const toDevice = (state, message) => receiveFromDesktop(place, state, sealJson(place.toDevice, message));
  const waiting = { step: "waiting", name: "laptop" };
  const device = await commit("Phone");
  return { place, toDesktop, toDevice, waiting, device, desktop: await toDesktop(waiting, device.message) };
}

test("only a frame that opens spends the attempt", async () => {
  const { place, waiting, device } = await halfway();
  expect(await receiveFromDevice(place, waiting, sealJson(ZERO, device.message))).toBe(waiting);
});

test("a device cannot reveal other keys than it committed to, or keys that it does not hold", async () => {
  const { toDesktop, toDevice, device, desktop } = await halfway();
  const { message } = await toDevice(device, desktop.offer);
  expect(await toDesktop(desktop, { ...message, identity: { ...message.identity, key: newKeyPair().key } })).toBe(
    desktop,
  );
  const signature = toBase64(fromBase64(message.signature).reverse());
  expect((await toDesktop(desktop, { ...message, signature })).step).toBe("invalid");
  expect((await toDesktop(desktop, message)).step).toBe("revealed");
});

test("a revealed key is never used with a second offer", async () => {
  const { toDevice, device, desktop } = await halfway();
  const revealed = await toDevice(device, desktop.offer);
  expect(await toDevice(revealed, { ...desktop.offer, key: newKeyPair().key })).toBe(revealed);
});

test("both ends refuse a key that makes the X25519 result zero", async () => {
  const { toDesktop, toDevice, waiting, device, desktop } = await halfway();
  expect(await toDevice(device, { ...desktop.offer, key: ZERO })).toEqual({ step: "closed", why: "invalid" });
  const identity = { ...device.identity, key: ZERO };
  const offered = await toDesktop(waiting, { type: "commit", commitment: await commitmentTo(identity) });
  const reveal = { type: "reveal", identity, signature: toBase64(new Uint8Array(64)) };
  expect((await toDesktop(offered, reveal)).step).toBe("invalid");
});
