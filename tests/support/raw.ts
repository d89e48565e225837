import { randomId, sign, toJson } from "../../shared/link/bytes.ts";
import { seal } from "../../shared/link/keyring.ts";
import { cardHash, signedPart } from "../../shared/link/messages.ts";
import { putFrame } from "../../shared/mailbox/http.ts";

/** Signs and seals any message at all, as a paired device whose app has been tampered with could. */
export async function rawFrame(link, message) {
  const json = toJson(message);
  const signature = await sign(link.signingKey, signedPart(link.id, json));
  return seal(link.keyring, "toDesktop", Buffer.concat([signature, json]));
}

export async function sendRaw({ link }, message) {
  await putFrame(fetch, link.address, randomId(), 0, await rawFrame(link, message));
}

export async function answerMessage(card, answer, extra) {
  return { type: "answer", id: randomId(), card: card.number, hash: await cardHash(card), answer, ...extra };
}

export function orderMessage({ link }, order) {
  const id = randomId();
  return { type: "order", id, at: Date.now(), change: link.syncState.change, after: [], sent: { ...order, id } };
}
