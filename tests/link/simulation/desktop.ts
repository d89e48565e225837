import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createDaemon } from "../../../desktop/daemon/daemon.ts";

export const url = "http://127.0.0.1:1";

/** One life of the real daemon, on a database that outlives it. It can die between steps, or at any write. */
export function startLife({ home, database, relay, stateFile, tasks }) {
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
    purgeSoon: () => {},
    on: () => {},
  };
  const start = async ({ text }) => {
    if (life.alive) tasks.push(text);
    return { session: text, pickUp: "" };
  };
  const agents = [{ name: "own", title: "Own Agent", start }];
  const options = { home, agents, relay: { url, publicUrl: url, embedded: false }, appUrl: url, log: () => {} };
  const connect = ({ token }, listener) => relay.connect(token, "desktop", listener, () => life.alive);
  const marks = { identity: () => ({ state: `${stateFile}`, marks: "same" }), isRemoved: () => false };
  life.daemon = createDaemon(options, disk, connect, marks);
  life.methods = life.daemon.handlers;
  return life;
}

const tablesOf = (database) => database.all("SELECT name FROM sqlite_master WHERE type = 'table'");

export function readHome({ home, database }) {
  const rows = new Map(tablesOf(database).map(({ name }) => [name, database.all(`SELECT * FROM ${name}`)]));
  return { rows, config: existsSync(home.config) && readFileSync(home.config, "utf8") };
}

/** With no backup, it empties the home. */
export function writeHome({ home, database }, { rows = new Map(), config = false } = {}) {
  for (const { name } of tablesOf(database)) {
    database.run(`DELETE FROM ${name}`);
    for (const values of (rows.get(name) ?? []).map(Object.values)) {
      database.run(`INSERT INTO ${name} VALUES (${values.map(() => "?")})`, ...values);
    }
  }
  if (config) writeFileSync(home.config, config);
  else rmSync(home.config, { force: true });
}
