import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { until } from "./sandbox.ts";

/** The pane outlives its program, so that a crash can be read off the screen. */
const settings = ["set -g remain-on-exit on", "set -g status off", "set -s escape-time 0", "set -g history-limit 5000"];

const matches = (screen, pattern) => (typeof pattern === "string" ? screen.includes(pattern) : pattern.test(screen));

/** Ends a process group, which may have just ended by itself. */
export function killGroup(leader) {
  try {
    process.kill(-leader, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

/** tmux quotes words as a shell does. */
const quoted = (word) => `'${word.replaceAll("'", `'"'"'`)}'`;

/**
 * Gives a function that runs a command through a tmux client in control mode, and resolves to its output. Starting a
 * client for each look at the screen would take half a core.
 */
function controlTmux({ child, exited }) {
  const waiting = [];
  let reply;
  createInterface({ input: child.stdout }).on("line", (line) => {
    if (!reply) {
      // The closing 1 marks the reply to a command of this client.
      if (/^%begin .* 1$/.test(line)) reply = { id: line.slice("%begin ".length), text: "" };
      return;
    }
    if (line !== `%end ${reply.id}` && line !== `%error ${reply.id}`) {
      reply.text += `${line}\n`;
      return;
    }
    const { resolve, reject } = waiting.shift();
    if (line.startsWith("%end")) resolve(reply.text);
    else reject(new Error(`tmux: ${reply.text}`));
    reply = undefined;
  });
  return (...command) =>
    new Promise((resolve, reject) => {
      waiting.push({ resolve, reject });
      exited.then(({ stderr }) => reject(new Error(`tmux has ended. ${stderr}`)));
      child.stdin.write(`${command.map(quoted).join(" ")}\n`);
    });
}

/**
 * Starts a program in a real terminal: a tmux server of its own, with the sandbox's environment and nothing else. It
 * ends when the sandbox closes. Patterns are strings or regular expressions.
 */
export async function startTerminal(sandbox, program, words = [], options = {}) {
  const { env = {}, cwd = sandbox.project, columns = 160, rows = 50 } = options;
  const name = join(sandbox.folder, `tmux-${randomUUID().slice(0, 8)}`);
  writeFileSync(`${name}.conf`, settings.join("\n"));
  const startClient = (...command) =>
    sandbox.spawn("tmux", ["-u", "-S", `${name}.sock`, "-f", `${name}.conf`, ...command], { env });

  // tmux gives a lone word to a shell, and `env` makes sure that there are at least two.
  const session = ["new-session", "-d", "-x", `${columns}`, "-y", `${rows}`, "-c", cwd, "env", program, ...words];
  const { code, stderr } = await startClient(...session).exited;
  if (code !== 0) throw new Error(`tmux did not start: ${stderr}`);
  const client = startClient("-C", "attach-session", "-f", "no-output,ignore-size");
  await client.prints(/%session-changed/);
  const tmux = controlTmux(client);
  const pane = async (format) => (await tmux("display-message", "-p", format)).trim();
  let closed = false;
  let last = "";

  const terminal = {
    pid: Number(await pane("#{pane_pid}")),
    /** What is on the screen now, with wrapped lines joined. */
    screen: async () => {
      last = await tmux("capture-pane", "-p", "-J");
      return last;
    },
    /** The screen, and what has scrolled off it. */
    history: () => tmux("capture-pane", "-p", "-J", "-S", "-"),
    /** Waits for a pattern, and returns the screen. */
    shows: (pattern, timeout) =>
      until(
        async () => matches(await terminal.screen(), pattern) && last,
        () => `${pattern} on the screen:\n${last.trimEnd()}`,
        timeout,
      ),
    hides: (pattern, timeout) =>
      until(
        async () => !matches(await terminal.screen(), pattern),
        () => `${pattern} to leave the screen:\n${last.trimEnd()}`,
        timeout,
      ),
    /** Types text as it is, with no Enter. */
    type: (text) => tmux("send-keys", "-H", ...[...Buffer.from(text)].map((byte) => byte.toString(16))),
    /** Presses keys by their tmux names: "Enter", "Escape", "Down", "BTab", "C-c". */
    press: (...keys) => tmux("send-keys", ...keys),
    /** Types a line, and presses Enter once it is drawn: an Enter that comes with the text counts as pasted. */
    submit: async (text) => {
      await terminal.type(text);
      await terminal.shows(text.slice(-30).trim());
      await terminal.press("Enter");
    },
    /** Waits for the program to end, and returns its status. */
    exited: async () => {
      await until(async () => {
        // tmux can miss the end of a child, and collects them all when another ends. So it must not wait for this one.
        await tmux("run-shell", "-b", "true");
        return (await pane("#{pane_dead_status}#{pane_dead_signal}")) !== "";
      }, "the program to end");
      return Number((await pane("#{pane_dead_status}")) || Number.NaN);
    },
    close: async () => {
      if (closed) return;
      closed = true;
      // The program leads its own process group, which holds whatever it started.
      if ((await pane("#{pane_dead}")) === "0") killGroup(terminal.pid);
      await tmux("kill-server").catch(() => {});
      await client.exited;
    },
  };
  sandbox.defer(terminal.close);
  return terminal;
}
