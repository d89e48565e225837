import { freePort } from "../../support/sandbox.ts";
import { timed } from "../samples.ts";

/** Runs the built CLI to its end, while `meanwhile` plays the person. */
const command =
  (words, { input, meanwhile, statuses = [0] } = {}) =>
  (stage) =>
    timed(async () => {
      const [{ code, stderr }] = await Promise.all([stage.sandbox.sayso(words, { input }), meanwhile?.(stage)]);
      if (!statuses.includes(code)) throw new Error(`sayso ${words.join(" ")} exited with ${code}: ${stderr}`);
    });

const answering =
  (kind, choice, values = () => ({})) =>
  async ({ card, phone }) => {
    const asked = await card(kind, ({ run }) => run.agent.startsWith("sayso"));
    await phone.answer(asked, choice, values(asked));
  };

export const yesToAll = ({ body }) => ({ replies: body.questions.map(({ id }) => ({ id, picked: [], text: "Yes" })) });

const plain = ["--help", "status", "inbox --json", "log", "devices", "rules", "grants", "mode", "folders"];

export const wholeLog = command(["log", "--limit", "100000"]);

/** Each takes a loaded desktop and gives one time. `service` and `deploy` are left out: they act beyond the sandbox. */
export const commands = {
  ...Object.fromEntries(plain.map((line) => [`\`sayso ${line}\``, command(line.split(" "))])),
  "`sayso check`": command(["check", "--command", "git push --force"]),
  // With no notifications turned on, it finds something to fix.
  "`sayso doctor`": command(["doctor"], { statuses: [0, 1] }),
  "`sayso attach claude`": command(["attach", "claude"]),
  "`sayso detach claude`": async (stage) => {
    await stage.sandbox.sayso(["attach", "claude"]);
    return command(["detach", "claude"])(stage);
  },
  "`sayso folders add`": async (stage) => {
    await stage.sandbox.sayso(["attach", "claude"]);
    return command(["folders", "add", ".", "--agent", "claude"])(stage);
  },
  "`sayso run`, answered": command(["run", "--", "touch", "made"], { meanwhile: answering("command", "allow") }),
  "`sayso ask`, answered": command(["ask", "Go on?"], { meanwhile: answering("question", "send", yesToAll) }),
  "`sayso plan`, answered": command(["plan", "-"], { input: "1. Build.", meanwhile: answering("plan", "approve") }),
  "`sayso acp`, around an agent that exits at once": command(["acp", "--", "true"]),
  "`sayso mcp`, to its first reply": async ({ sandbox }) => {
    const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "bench", version: "1" } };
    const input = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params })}\n`;
    return timeToPrint(sandbox, ["mcp"], /serverInfo/, input);
  },
  "`sayso relay`, to listening": async ({ sandbox }) =>
    timeToPrint(sandbox, ["relay", "--open", "--port", `${await freePort()}`], /listening/),
};

async function timeToPrint(sandbox, words, pattern, input = "") {
  const start = performance.now();
  const running = sandbox.start(words);
  let printedAt;
  for (const stream of [running.child.stdout, running.child.stderr]) {
    stream.on("data", (text) => {
      if (pattern.test(text)) printedAt ??= performance.now();
    });
  }
  running.child.stdin.write(input);
  await running.prints(pattern);
  await running.kill();
  return printedAt - start;
}
