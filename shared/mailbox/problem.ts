import { limits } from "../limits.ts";

// A relay sends only these codes. The words are ours, so an untrusted relay cannot put text in front of a person.

/** Why an end cannot use its mailbox. */
export const problems = {
  unreachable: "The relay cannot be reached.",
  noMailbox: "The relay does not have this mailbox. The desktop makes it when it connects.",
  operatorKey:
    "The relay's operator key is missing or wrong. Set SAYSO_RELAY_KEY to it. " +
    "On a desktop that already uses this relay, `sayso relay --show-key` prints it.",
  busy: "The relay is past a rate limit or out of space.",
  version: "The relay cannot read this version of Sayso. Update both.",
} as const;

/** Why a put was not stored. */
export const refusals = {
  frameBytes: `A frame can be at most ${limits.frameBytes / 2 ** 20} MiB.`,
  key: "A frame's key must be 1 to 128 ASCII characters.",
  mailboxFrames: `A mailbox holds at most ${limits.mailboxFrames} frames each way.`,
  mailboxBytes: `A mailbox holds at most ${limits.mailboxBytes / 2 ** 20} MiB each way.`,
  storage: "The relay's storage is full or failing.",
} as const;

export type ProblemCode = keyof typeof problems;
export type RefusalCode = keyof typeof refusals;

export interface Problem {
  code: ProblemCode;
  message: string;
}
