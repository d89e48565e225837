import type { Finding } from "../../agents/agent.ts";

export const good = (text: string): Finding => ({ ok: true, text });

/** A problem whose own text says what to do needs no other fix. */
export const bad = (text: string, fix = "When that is fixed, run `sayso doctor` again."): Finding => ({
  ok: false,
  text,
  fix,
});
