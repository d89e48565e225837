const KIB = 1024;
const MIB = 1024 * KIB;
const MINUTE = 60_000;
const DAY = 24 * 60 * MINUTE;

export const limits = {
  /** One sealed frame, and so one card. */
  frameBytes: MIB,
  answerTextBytes: 256 * KIB,
  waitingCards: 1000,
  /** Each direction of a mailbox. */
  mailboxFrames: 2000,
  mailboxBytes: 64 * MIB,
  frameLifeMs: 7 * DAY,
  /** Steps and the replies to queries are of use only to a device that is waiting for them. */
  liveReplyLifeMs: 10_000,
  /** A longer command is not read, so it is never allowed unasked. */
  commandBytes: 100_000,
  /** One message on the daemon's socket. It is above a card, since a large write can have a small diff. */
  socketBytes: 16 * MIB,
  /** Parsing and copying JSON takes time for each value, and indenting it for a card takes space for each level. */
  socketValues: 10_000,
  socketLevels: 64,
  /** What is kept of a run: its last steps, the end of a step's output, and the start of the agent's words. */
  runSteps: 2000,
  stepOutputBytes: 8 * KIB,
  stepWordsBytes: 64 * KIB,
  /** The most steps in one report from an adapter. */
  reportedSteps: 50,
  /** Of the live runs, and of those that have ended. */
  listedRuns: 200,
  endedRunMs: 7 * DAY,
  changedFiles: 2000,
  messagePhotos: 4,
  /** Of the tasks that devices have started. */
  workingTasks: 5,
  pairingMs: 10 * MINUTE,
  epochMs: DAY,
  /** Outcomes that a device keeps for each desktop. */
  deviceHistory: 200,
  /** Auto-denials are counted apart, so that a flood of them cannot push out what a person answered. */
  deviceAutoDenials: 50,
  /** Outcomes that a device gets for one query. */
  historyPage: 50,
  /** Outcomes that the desktop keeps. */
  desktopHistory: 100_000,
} as const;
