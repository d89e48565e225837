import { createDaemon } from "../../../desktop/daemon/daemon.ts";

/** One life of the real daemon, on a database that outlives it. It can die between steps, or at any write. */
export function startLife({ home, database, relay, linkOf }) {
  const life = { alive: true, dieIn: Number.POSITIVE_INFINITY };
  let depth = 0;
  const mortal =
    (write) =>
    (...values) => {
      const reach = () => {
        if (depth === 0 && --life.dieIn <= 0) life.alive = false;
      };
      reach();
      if (!life.alive) throw new Error("Dead.");
      depth += 1;
      try {
        database[write](...values);
      } finally {
        depth -= 1;
      }
      reach();
    };
  const disk = {
    get: (...values) => database.get(...values),
    all: (...values) => database.all(...values),
    run: mortal("run"),
    write: mortal("write"),
    writeDurably: mortal("write"),
    purge: () => {},
    on: () => {},
  };
  const url = "http://127.0.0.1:1";
  const options = { home, relay: { url, publicUrl: url, embedded: false }, appUrl: url, log: () => {} };
  const connect = ({ token }, listener) => relay.connect(linkOf(token), "desktop", listener, () => life.alive);
  life.daemon = createDaemon(options, disk, connect, { identity: () => ({}), isRemoved: () => false });
  life.methods = life.daemon.handlers;
  return life;
}
