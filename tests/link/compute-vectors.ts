import { fromBase64, hash, toBase64, verifierFor } from "../../shared/link/bytes.ts";
import { openFrame, sealFrame } from "../../shared/link/frame.ts";
import { advance, firstKeyring } from "../../shared/link/keyring.ts";
import { cardHash, enrolmentChallenge, proofChallenge, signedPart } from "../../shared/link/messages.ts";
import { toCode } from "../../shared/link/pairing/code.ts";
import { agree, commitmentTo, rendezvous } from "../../shared/link/pairing/exchange.ts";
import { mailboxId } from "../../shared/mailbox/address.ts";

/** Works out, with the product's own code, all that follows from the vectors' inputs. It runs in Node and in a page. */
export async function computeVectors(given) {
  const { secret, identity, link, card, answer } = given;
  const place = await rendezvous(secret, "https://relay.example", "device");
  const offer = { type: "offer", commitment: await commitmentTo(identity), ...given.desktop };
  const atDevice = await agree(secret, given.deviceSecretKey, offer.key, identity, offer);
  const atDesktop = await agree(secret, given.desktopSecretKey, identity.key, identity, offer);
  const keyring = await advance(await firstKeyring(atDevice.root));
  const message = new TextEncoder().encode(given.message);
  const frame = sealFrame(keyring.keys[1].toDevice, 1, message, fromBase64(given.nonce));
  const verify = verifierFor(identity.signingKey);
  return {
    code: toCode(secret),
    pairingToken: place.address.token,
    pairingMailbox: await mailboxId(place.address),
    pairingKeys: [place.toDevice, place.toDesktop],
    commitment: offer.commitment,
    roots: [atDevice.root, atDesktop.root],
    digits: atDevice.digits,
    welcomeKey: atDevice.welcomeKey,
    epochs: keyring.keys,
    frameHash: await hash("vector", frame),
    frameStart: toBase64(frame.subarray(0, 60)),
    opened: new TextDecoder().decode(openFrame(keyring.keys[1].toDevice, frame)),
    cardHash: await cardHash(card),
    proofChallenge: await proofChallenge(link, await cardHash(card), answer),
    enrolmentChallenge: await enrolmentChallenge(link),
    verifiesOnItsLink: await verify(fromBase64(given.signature), signedPart(link, message)),
    verifiesOnAnother: await verify(fromBase64(given.signature), signedPart("another", message)),
  };
}
