/** How many times over Sayso's figure fits in HAPI's. Without HAPI, the goal cannot be judged. */
const beats = (times, { sayso, hapi }) => (hapi === undefined ? undefined : sayso * times <= hapi);

/** One way on the shaped line. */
const LINE_DELAY_MS = 75;

/**
 * The project's speed goals, in the order of their table. Some have a second figure, in `secondUnit`. `isMet` gets both,
 * each as `{sayso, hapi, floor}`.
 */
export const goals = {
  cached: {
    what: "Notification to a usable Allow, app cached",
    secondUnit: "trips",
    goal: "1/20, no trip",
    isMet: (ms, trips) => trips.sayso === 0 && beats(20, ms),
  },
  emptyCache: {
    what: "Notification to a usable Allow, empty cache",
    secondUnit: "kB",
    goal: "1/15, 60 kB",
    isMet: (ms, kb) => kb.sayso <= 60 && beats(15, ms),
  },
  cachedRun: {
    what: "Opening a run of 2,000 steps, cached",
    secondUnit: "trips",
    goal: "1/10, no trip",
    isMet: (ms, trips) => trips.sayso === 0 && beats(10, ms),
  },
  unseenRun: {
    what: "Opening a run of 2,000 steps, never seen",
    secondUnit: "trips",
    goal: "1/4, one trip once connected",
    isMet: (ms, trips) => trips.sayso <= 1 && beats(4, ms),
  },
  step: {
    what: "A step at the desk, to the phone's screen",
    goal: `no slower, ${LINE_DELAY_MS + 100} ms`,
    isMet: (ms) => ms.sayso <= LINE_DELAY_MS + 100 && beats(1, ms),
  },
  send: { what: "Send, to Claude Code's model having it", goal: "1/2", isMet: (ms) => beats(2, ms) },
  approvedCall: { what: "Claude Code: an approved call, to its result", goal: "1/20", isMet: (ms) => beats(20, ms) },
  unaskedCall: {
    what: "Claude Code: added to a call that needs no approval",
    goal: "floor + 2 ms",
    isMet: ({ sayso, floor }) => sayso - floor <= 2,
  },
  blocking: { what: "Longest that one request holds up another run", goal: "50 ms", isMet: ({ sayso }) => sayso <= 50 },
  memory: {
    what: "Desktop memory with five working runs",
    unit: "MiB",
    secondUnit: "processes a run",
    goal: "80 MiB, no process",
    isMet: ({ sayso }, processes) => sayso <= 80 && !processes.sayso,
  },
  installed: { what: "Installed", unit: "MiB", goal: "30 MiB", isMet: ({ sayso }) => sayso <= 30 },
  version: { what: "`--version`", goal: "1/5", isMet: (ms) => beats(5, ms) },
  relayMemory: {
    what: "Relay memory per idle connection",
    unit: "KiB",
    goal: "12 KiB",
    isMet: ({ sayso }) => sayso <= 12,
  },
  cloudflare: {
    what: "A day's largest share of a free Cloudflare limit",
    unit: "%",
    goal: "25%",
    isMet: ({ sayso }) => sayso <= 25,
  },
};
