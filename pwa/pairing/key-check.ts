import { makeSigningKey, sign } from "../../shared/link/bytes.ts";
import { withDatabase } from "../store/database.ts";

const TRIAL = "trial";

/** Some iPhones refuse to store a key, or read it back as null. Find that out before a pairing code is used up. */
export async function checkKeysCanBeStored(): Promise<void> {
  try {
    const { privateKey } = await makeSigningKey();
    await withDatabase((database) => database.put("signingKeys", privateKey, TRIAL));
    const stored = await withDatabase((database) => database.get("signingKeys", TRIAL));
    await withDatabase((database) => database.delete("signingKeys", TRIAL));
    await sign(stored as CryptoKey, new Uint8Array(1));
  } catch (cause) {
    throw new Error(
      "This device cannot store the key that signs its answers, so it was not paired. Leave private browsing if you " +
        "are in it, or restart or update the device, and try again. The code has not been used.",
      { cause },
    );
  }
}
