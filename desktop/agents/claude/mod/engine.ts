import type { ModApi } from "./api.ts";

/** Claude Code's API as a value that can be kept and handed on. */
export interface Engine extends Omit<ModApi, "state"> {
  mode(): Promise<string | undefined>;
  /** Runs a job that must outlast the hook that starts it. */
  inBackground<T>(job: () => Promise<T>): Promise<T>;
}

/**
 * Claude Code ties each `$` call to the hook in whose async context it is made, and cancels it when that hook is
 * aborted. Jobs in this queue run in the context in which the queue was started.
 */
function startQueue(): Engine["inBackground"] {
  const jobs: (() => void)[] = [];
  let wake: (value?: unknown) => void;
  void (async () => {
    for (;;) {
      await new Promise((resolve) => {
        wake = resolve;
      });
      while (jobs.length > 0) jobs.shift()?.();
    }
  })();
  return (job) =>
    new Promise((resolve, reject) => {
      jobs.push(() => job().then(resolve, reject));
      wake();
    });
}

/** Claude Code refuses a mod in whose source `$` is stored, or is used as anything but `$.noun.verb(…)`. */
export function engineOf($: ModApi): Engine {
  return {
    agent: { list: () => $.agent.list(), call: (call, options) => $.agent.call(call, options) },
    clock: { sleep: (milliseconds, options) => $.clock.sleep(milliseconds, options) },
    command: { run: (command) => $.command.run(command) },
    fs: {
      list: (path) => $.fs.list(path),
      read: (path) => $.fs.read(path),
      remove: (path) => $.fs.remove(path),
      stat: (path, options) => $.fs.stat(path, options),
      write: (path, text) => $.fs.write(path, text),
    },
    http: {
      fetch: (url, init) => $.http.fetch(url, init),
      stream: (url, init, options) => $.http.stream(url, init, options),
    },
    inBackground: startQueue(),
    mode: async () => (await $.state.get({ plugin: "engine", key: "mode" })).value,
    process: { hookEnv: () => $.process.hookEnv(), run: (args, init) => $.process.run(args, init) },
    prompt: { submit: (prompt) => $.prompt.submit(prompt) },
    session: {
      append: (row) => $.session.append(row),
      compact: () => $.session.compact(),
      id: () => $.session.id(),
      root: () => $.session.root(),
      messages: (range) => $.session.messages(range),
    },
    settings: { read: (which) => $.settings.read(which) },
    tool: { call: (call) => $.tool.call(call) },
    turn: { abort: (which) => $.turn.abort(which) },
    ui: { log: (text) => $.ui.log(text) },
    vcs: { detect: (where) => $.vcs.detect(where) },
  };
}
