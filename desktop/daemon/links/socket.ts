import { WebSocket } from "ws";
import { limits } from "../../../shared/limits.ts";
import type { Address } from "../../../shared/mailbox/address.ts";
import {
  connectMailbox,
  type Mailbox,
  type MailboxListener,
  type MailboxOptions,
} from "../../../shared/mailbox/connection.ts";
import { proxyAgent } from "../proxy.ts";

/** Connects the desktop's end of a mailbox on the daemon's relay. */
export type Connect = (tokens: Pick<Address, "token" | "peer">, listener: MailboxListener) => Mailbox;

export interface RelayOptions extends Partial<MailboxOptions> {
  /** While this is false, the address may be someone else's, and no connection is made to it. */
  isTrusted?(): boolean;
}

export async function connector(relay: string, given: RelayOptions): Promise<Connect> {
  const options = { agent: await proxyAgent(relay), maxPayload: 2 * limits.frameBytes, perMessageDeflate: false };
  const openIfTrusted = (url: string): WebSocket => {
    if (given.isTrusted?.() === false) throw new Error("The relay has not proved that it is ours.");
    return new WebSocket(url, options);
  };
  const { operatorKey, openSocket = openIfTrusted } = given;
  return ({ token, peer }, listener) =>
    connectMailbox({ relay, end: "desktop", token, peer }, { openSocket, operatorKey }, listener);
}
