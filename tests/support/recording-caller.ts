import { Caller } from "../../desktop/client/caller.ts";

/** For property tests of an adapter alone: it records what would go to the daemon, and gives every request one decision. */
export function recordingCaller(decision) {
  return new (class extends Caller {
    sent = [];

    async pause(_milliseconds, { signal }) {
      signal?.throwIfAborted();
    }

    async send(method, params, signal) {
      this.sent.push({ method, params: JSON.parse(JSON.stringify(params)) });
      if (method !== "run/orders") return { decision };
      return new Promise((_resolve, reject) => signal.addEventListener("abort", () => reject(signal.reason)));
    }
  })();
}
