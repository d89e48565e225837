import { setTimeout as sleep } from "node:timers/promises";
import { connectSession, createSession } from "../hapi/agent.ts";
import { startHub } from "../hapi/hub.ts";
import { residentKib } from "../processes.ts";
import { load, openLink, relays } from "../relay.ts";
import { format } from "../report.ts";
import { eachOf, repeat } from "../samples.ts";
import { inSandbox } from "../sandboxes.ts";

/** V8 gives back the heap that connecting took only after it has been idle for a while. */
const SETTLE_MS = 25_000;
/** What starting took is given back sooner. Read before that, it would hide part of what the connections take. */
const STARTED_MS = 12_000;
const BATCH = 50;
const PER_SECOND = 1000;

// Each of these gives a process, `openPair()`, which opens two connections to it, and `isWhole()`: whether none was lost.

async function startRelay(sandbox, start) {
  const relay = await start(sandbox);
  let isWhole = true;
  return { pid: relay.pid, openPair: () => openLink(sandbox, relay, () => (isWhole = false)), isWhole: () => isWhole };
}

/** All the connections join one session, so that nothing but connections is counted against the hub. */
async function startHapi(sandbox, installed) {
  const hub = await startHub(sandbox, installed);
  const session = await createSession(sandbox, hub);
  const joined = [];
  return {
    pid: hub.pid,
    openPair: () => repeat(2, async () => joined.push(await connectSession(sandbox, hub, session))),
    isWhole: () => joined.every(({ socket }) => socket.readyState === socket.OPEN),
  };
}

export function measure(report, { hapi, quick }) {
  const [connections, seconds] = quick ? [1000, 1] : [6000, 5];
  return inSandbox(async (sandbox) => {
    const subjects = { sayso: await startRelay(sandbox, relays.sayso), floor: await startRelay(sandbox, relays.floor) };
    if (hapi) subjects.hapi = await startHapi(sandbox, hapi);
    await sleep(quick ? 0 : STARTED_MS);
    for (const subject of Object.values(subjects)) subject.emptyKib = residentKib(subject.pid);
    for (const subject of Object.values(subjects)) {
      const batch = () => Promise.all(Array.from({ length: BATCH }, subject.openPair));
      subject.links = (await repeat(connections / 2 / BATCH, batch)).flat();
    }
    await sleep(quick ? 0 : SETTLE_MS);
    report.goal(
      "relayMemory",
      eachOf(subjects, ({ pid, emptyKib }) => (residentKib(pid) - emptyKib) / connections),
    );

    const p99 = {};
    for (const name of ["sayso", "floor"]) {
      // A second of warming up, which is not counted.
      await load(subjects[name].links, PER_SECOND, 1);
      p99[name] = await load(subjects[name].links, PER_SECOND, seconds);
    }
    for (const name in subjects)
      if (!subjects[name].isWhole()) throw new Error(`${name} dropped or refused something.`);
    const what = `Relay, ${format(connections)} connections, ${format(PER_SECOND)} approvals a second: p99`;
    report.other(what, "ms", p99);
  });
}
