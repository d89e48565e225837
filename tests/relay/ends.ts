import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { WebSocket } from "ws";
import { mailboxUrl, tokenHash } from "../../shared/mailbox/address.ts";
import { connectMailbox } from "../../shared/mailbox/connection.ts";
import { encode, readFromRelay, WIRE_VERSION } from "../../shared/mailbox/wire.ts";
import { operatorKey } from "../support/relay.ts";
import { until } from "../support/sandbox.ts";

export const bytes = (text) => new TextEncoder().encode(text);

const newToken = () => randomBytes(32).toString("base64url");

/** Both ends' addresses of a mailbox that nobody has made yet, unless its tokens are given. */
export async function newAddresses(relay, [one, other] = [newToken(), newToken()]) {
  return {
    desktop: { relay, end: "desktop", token: one, peer: await tokenHash(other) },
    device: { relay, end: "device", token: other, peer: await tokenHash(one) },
  };
}

/** The real connection, with all that it hears written down. It closes with the sandbox. */
export function connectEnd(sandbox, address, { headers, ...options } = {}) {
  const end = { frames: new Map(), keys: [], stored: new Map(), refused: new Map(), problems: [], readies: 0 };
  const openSocket = (url) => (end.socket = new WebSocket(url, { headers }));
  const mailbox = connectMailbox(
    address,
    { openSocket, operatorKey, ...options },
    {
      frame(key, frame) {
        end.frames.set(key, frame);
        end.keys.push(key);
      },
      ready: (held) => Object.assign(end, { held, keysAtReady: [...end.keys], readies: end.readies + 1 }),
      peer: (online) => Object.assign(end, { online }),
      stored: (key, version) => end.stored.set(key, version),
      refused: (key, problem) => end.refused.set(key, problem),
      down: (problem) => end.problems.push(problem),
    },
  );
  sandbox.defer(() => mailbox.close());
  return Object.assign(end, mailbox, {
    /** Puts, and waits for the receipt. All that this end sent before has then been handled too. */
    async store(key, version, frame, lifeMs) {
      mailbox.put(key, version, frame, lifeMs);
      await until(
        () => end.stored.get(key) === version,
        () => `a receipt for ${key}: ${end.refused.get(key)}`,
      );
    },
  });
}

export async function readyEnd(sandbox, address, options) {
  const end = connectEnd(sandbox, address, options);
  await until(
    () => end.readies,
    () => `a ready mailbox: ${JSON.stringify(end.problems.at(-1))}`,
  );
  return end;
}

export function credentials({ end, token, peer }) {
  return { wire: WIRE_VERSION, end, token, peer };
}

/** A bare socket, which sends no heartbeat and only what the test tells it to. */
export async function bareSocket(sandbox, address, headers) {
  const socket = new WebSocket((await mailboxUrl(address)).replace("http", "ws"), { headers });
  const heard = [];
  const bare = {
    socket,
    heard,
    closed: new Promise((resolve) => socket.on("close", resolve)),
    send: (head, frame) => socket.send(encode(head, frame)),
    hello: (more) => bare.send({ type: "hello", ...credentials(address), operatorKey, ...more }),
    hears: (type) => until(() => heard.find((message) => message.type === type), `a ${type} message`),
  };
  socket.on("message", (data, isBinary) => heard.push(isBinary ? readFromRelay(data).message : { type: `${data}` }));
  sandbox.defer(() => socket.terminate());
  await once(socket, "open");
  socket.on("error", () => {});
  return bare;
}

export async function post(address, body, headers) {
  const response = await fetch(await mailboxUrl(address), { method: "POST", body, headers });
  const { message } = readFromRelay(new Uint8Array(await response.arrayBuffer()));
  return { status: response.status, headers: response.headers, message };
}
