import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startDesktop } from "../support/desktop.ts";
import { pairPhone } from "../support/phone.ts";
import { Sandbox } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

const sandbox = new Sandbox();
const inProject = (name) => join(sandbox.project, name);
let phone;

beforeAll(async () => {
  phone = await pairPhone(await startDesktop(sandbox));
});
afterAll(() => sandbox.close());

/** Runs a command, gives its card one answer, and waits for both ends. */
async function answered(words, choice, rest, options) {
  const exited = sandbox.sayso(words, options);
  const card = await phone.card();
  await phone.answer(card, choice, rest);
  return { card, ...(await exited), outcome: await phone.outcome(card) };
}

describe("sayso run", () => {
  test("runs the command only after Allow, with its input and output, and exits with its status", async () => {
    const exited = sandbox.sayso(["run", "--", "sh", "-c", "tee ran; exit 3"], { input: "piped\n" });
    const card = await phone.card();
    expect(card.body.command).toBe("sh -c 'tee ran; exit 3'");
    expect(existsSync(inProject("ran"))).toBe(false);
    await phone.answer(card, "allow");
    expect(await exited).toEqual({ code: 3, stdout: "piped\n", stderr: "" });
    expect(await phone.outcome(card)).toMatchObject({ action: "allowed", progress: "resumed" });
  });

  test("the card's line, given to a shell, means exactly the words that run", async () => {
    const words = ["printf", "[%s]", "it's", "$(touch no)", "a b", "", "*", "~", "--timeout", "é", "a\nb", "#"];
    const { card, stdout } = await answered(["run", "--", ...words], "allow");
    expect(stdout).toBe(words.slice(2).reduce((all, word) => `${all}[${word}]`, ""));
    expect((await sandbox.spawn("bash", ["-c", card.body.command]).exited).stdout).toBe(stdout);
  });

  test("a denial runs nothing, exits 77, and prints its reason as visible text", async () => {
    const { code, stdout, stderr } = await answered(["run", "touch", "denied"], "deny", { text: "not \x1b[2Jnow" });
    expect({ code, stdout, stderr }).toEqual({ code: 77, stdout: "", stderr: "Denied: not ‹U+001B›[2Jnow\n" });
    expect(existsSync(inProject("denied"))).toBe(false);
  });

  test("a time-out runs nothing, exits 75, and withdraws the card", async () => {
    // The time runs out only once the card is out, however slow the machine is.
    const clock = `const wait = setTimeout;
globalThis.setTimeout = (end, ms, ...rest) => ms === 3600000 ? process.once("SIGUSR2", end) && wait(end, ms) : wait(end, ms, ...rest);`;
    const env = { NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(clock)}` };
    const running = sandbox.start(["run", "--timeout", "1h", "--", "touch", "late"], { env });
    const card = await phone.card("late");
    await running.kill("SIGUSR2");
    expect((await running.exited).code).toBe(75);
    expect(await phone.outcome(card)).toMatchObject({ action: "withdrawn" });
    expect(existsSync(inProject("late"))).toBe(false);
  });

  test("Ctrl+C while it waits exits 130, and withdraws the card", async () => {
    const running = sandbox.start(["run", "--", "touch", "interrupted"]);
    const card = await phone.card("interrupted");
    await running.kill("SIGINT");
    expect((await running.exited).code).toBe(130);
    expect(await phone.outcome(card)).toMatchObject({ action: "withdrawn" });
  });

  test("the phone hears Resumed while the command still runs, and a kill reaches the command", async () => {
    const running = sandbox.start(["run", "--", "sleep", "600"]);
    const card = await phone.card("sleep");
    await phone.answer(card, "allow");
    expect(await phone.outcome(card)).toMatchObject({ progress: "resumed" });
    await running.kill("SIGTERM");
    expect((await running.exited).code).toBe(143);
  });

  test("a command that is under way is not listed as a run, and outlives a restart of the daemon", async () => {
    const own = scratch();
    const desktop = await startDesktop(own);
    await own.sayso(["rules", "add", "allow", "--command", "cat"]);
    const running = own.start(["run", "--", "cat"]);
    await expect.poll(() => desktop.client.call("log", { limit: 1 })).toMatchObject([{ line: "cat" }]);
    expect((await desktop.client.call("status", {})).runs).toEqual([]);
    await desktop.kill();
    await desktop.start();
    running.child.stdin.end();
    expect((await running.exited).code).toBe(0);
  });

  test("a program that is not there exits 127, and the phone is not told that it resumed", async () => {
    const { code, stderr, outcome } = await answered(["run", "--", "make all"], "allow");
    expect(code).toBe(127);
    expect(stderr).toContain("sayso run -- sh -c 'make all'");
    expect(outcome.progress).not.toBe("resumed");
  });

  test("a lasting grant lets the next run through, until it is removed", async () => {
    const words = ["run", "--", "mkdir", "-p", "granted"];
    const { card } = await answered(words, ({ kind }) => kind === "grant");
    expect(card.choices.map(({ scope }) => scope)).not.toContain("session");
    expect((await sandbox.sayso(words)).code).toBe(0);

    const [grant] = await sandbox.json("grants");
    expect((await sandbox.sayso(["grants"])).stdout).toMatch(new RegExp(`${grant.id} +always +project +Phone .*mkdir`));
    const { stdout } = await sandbox.sayso(["log", "-n", "2"]);
    expect(stdout).toMatch(
      /mkdir -p granted\n +Allowed on Phone · Resumed[\s\S]*mkdir -p granted\n +Allowed by a grant · Allowed earlier: Every mkdir/,
    );

    expect((await sandbox.sayso(["grants", "remove", grant.id])).code).toBe(0);
    expect((await answered(words, "deny")).code).toBe(77);
  });
});

describe("sayso ask", () => {
  const reply = (picked, text) => ({ replies: [{ id: "answer", picked, text }] });

  test("prints the option that was picked", async () => {
    const words = ["ask", "Where?", "--option", "staging", "--option", "live", "--no-other"];
    const { card, code, stdout } = await answered(words, "send", reply(["live"]));
    expect(card.body.questions[0]).toMatchObject({ text: "Where?", other: false });
    expect({ code, stdout }).toEqual({ code: 0, stdout: "live\n" });
  });

  test("prints several options and Other, one a line", async () => {
    const words = ["ask", "Which?", "--multi", "--option", "a, b", "--option", "c"];
    expect((await answered(words, "send", reply(["a, b", "c"], "d"))).stdout).toBe("a, b\nc\nd\n");
  });

  test("gives a script a secret exactly, and the log does not have it", async () => {
    const { card, stdout } = await answered(["ask", "Token?", "--secret"], "send", reply([], " hunter\u200b2"));
    expect(card.body.questions[0].secret).toBe(true);
    expect(stdout).toBe(" hunter\u200b2\n");
    expect(JSON.stringify(await sandbox.json("log"))).not.toContain("hunter");
  });

  test("prints nothing and exits 77 when it is declined", async () => {
    expect(await answered(["ask", "Name?"], "decline")).toMatchObject({ code: 77, stdout: "", stderr: "Declined.\n" });
  });
});

describe("sayso plan", () => {
  test("prints the plan as approved, without the byte order mark of the file", async () => {
    writeFileSync(inProject("plan.md"), "\uFEFF# Plan\n\n1. Dig\n");
    const { card, code, stdout } = await answered(["plan", "plan.md"], "approve");
    expect(card.body.plan).toBe("# Plan\n\n1. Dig\n");
    expect({ code, stdout }).toEqual({ code: 0, stdout: card.body.plan });
  });

  test("prints an edited plan, and leaves the file as it was", async () => {
    writeFileSync(inProject("edited.md"), "Dig\n");
    expect((await answered(["plan", "edited.md"], "edit", { text: "Fill\n" })).stdout).toBe("Fill\n");
    expect(readFileSync(inProject("edited.md"), "utf8")).toBe("Dig\n");
  });

  test("a rejection exits 77 with the feedback", async () => {
    const result = await answered(["plan", "-"], "reject", { text: "Too deep" }, { input: "Dig" });
    expect(result).toMatchObject({ code: 77, stdout: "", stderr: "Rejected: Too deep\n" });
  });

  test("a plan whose file changes while its card is out is shown again", async () => {
    writeFileSync(inProject("moving.md"), "First\n");
    const exited = sandbox.sayso(["plan", "moving.md"]);
    const first = await phone.card();
    writeFileSync(inProject("moving.md"), "The second\n");
    await phone.answer(first, "approve");
    await phone.answer(await phone.card(({ body }) => body.plan === "The second\n"), "approve");
    expect((await exited).stdout).toBe("The second\n");
  });
});

test("with no daemon, run, ask, plan and status exit 69 and nothing runs", async () => {
  const alone = scratch();
  for (const words of [["run", "--", "touch", "ran"], ["ask", "Why?"], ["plan", "-"], ["status"]]) {
    const result = await alone.sayso(words, { input: "A plan" });
    expect(result).toEqual({ code: 69, stdout: "", stderr: "Sayso is not running. Start it with: sayso start\n" });
  }
  expect(existsSync(join(alone.project, "ran"))).toBe(false);
});
