import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { withDatabase } from "../../desktop/daemon/database.ts";
import { Table } from "../../desktop/daemon/table.ts";

const sha256 = (bytes) => createHash("sha256").update(bytes).digest();

/** Restarts a desktop as if the phone had enrolled a passkey, and gives the passkey's `prove`. */
export async function addPasskey(desktop, phone) {
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const { x, y } = publicKey.export({ format: "jwk" });
  const hex = (text) => Buffer.from(text, "base64url").toString("hex");
  const coseKey = Buffer.from(`a5010203262001215820${hex(x)}225820${hex(y)}`, "hex").toString("base64url");
  await desktop.kill();
  const { origin, hostname } = withDatabase(desktop.home.state, (database) => {
    const links = new Table(database, "links");
    const link = links.get(phone.link.id);
    links.put(link.id, { ...link, passkey: { credential: { id: "cGFzc2tleQ", publicKey: coseKey } } });
    return new URL(link.appUrl);
  });
  await desktop.start();
  await phone.until(() => phone.link.desktop.passkey);
  return async (challenge) => {
    const clientDataJSON = Buffer.from(JSON.stringify({ type: "webauthn.get", challenge, origin }));
    // The flags say that the user was present and verified. The counter is zero.
    const authenticatorData = Buffer.concat([sha256(hostname), Buffer.of(0b101, 0, 0, 0, 0)]);
    const signature = sign("sha256", Buffer.concat([authenticatorData, sha256(clientDataJSON)]), privateKey);
    const fields = Object.entries({ authenticatorData, clientDataJSON, signature });
    return Object.fromEntries(fields.map(([name, bytes]) => [name, bytes.toString("base64url")]));
  };
}
