// Wraps the built Worker to count what Cloudflare bills. Local workerd runs all objects in one isolate.
import worker, { MailboxObject as Built } from "../../dist/worker/index.js";

const counts = { requests: 0, messages: 0, rowsRead: 0, rowsWritten: 0 };
/** How often each mailbox's object has been constructed. */
const wakes = {};

function counting(state) {
  const { storage } = state;
  const exec = storage.sql.exec.bind(storage.sql);
  const setAlarm = storage.setAlarm.bind(storage);
  storage.sql.exec = (...query) => {
    const cursor = exec(...query);
    const rows = cursor.toArray();
    counts.rowsRead += cursor.rowsRead;
    counts.rowsWritten += cursor.rowsWritten;
    return { toArray: () => rows };
  };
  storage.setAlarm = (time) => {
    counts.rowsWritten += 1;
    return setAlarm(time);
  };
  return state;
}

/** The objects that are in memory. A request for /hibernate empties it, as workerd would after ten idle seconds. */
let awake = new WeakMap();

export class MailboxObject {
  constructor(state, bindings) {
    Object.assign(this, { state: counting(state), bindings, storage: state.storage });
    this.built();
  }

  built() {
    if (!awake.has(this)) {
      awake.set(this, new Built(this.state, this.bindings));
      wakes[this.state.id.name] = (wakes[this.state.id.name] ?? 0) + 1;
    }
    return awake.get(this);
  }

  async fetch(request) {
    if (!request.url.includes("/alarm/")) {
      counts.requests += 1;
      return this.built().fetch(request);
    }
    const dueInMs = (await this.storage.getAlarm()) - Date.now();
    await this.alarm();
    const tables = this.storage.sql.exec("SELECT name FROM sqlite_master WHERE name = 'frames'").toArray();
    const keys = tables.length > 0 ? this.storage.sql.exec("SELECT key FROM frames").toArray() : null;
    return Response.json({ dueInMs, keys: keys?.map(({ key }) => key) });
  }

  webSocketMessage(socket, data) {
    counts.messages += 1;
    return this.built().webSocketMessage(socket, data);
  }

  webSocketClose(socket) {
    return this.built().webSocketClose(socket);
  }

  webSocketError(socket) {
    return this.built().webSocketError(socket);
  }

  alarm() {
    return this.built().alarm();
  }
}

export default {
  fetch(request, bindings, context) {
    const [, route, id] = new URL(request.url).pathname.split("/");
    if (route === "hibernate") awake = new WeakMap();
    if (route === "counts" || route === "hibernate") return Response.json({ ...counts, wakes });
    if (route === "alarm") return bindings.MAILBOXES.getByName(id).fetch(request);
    return worker.fetch(request, bindings, context);
  },
};
