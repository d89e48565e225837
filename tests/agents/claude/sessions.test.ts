import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { scratch } from "../../support/scratch.ts";
import { setups } from "./launch.ts";
import { resumed, setStage } from "./stage.ts";

const conversationOf = ({ run }) => run.id.split(":")[1];
const sessionGrant = ({ kind, scope }) => kind === "grant" && scope === "session";

describe.each(setups)("$name", ({ words }) => {
  test("a session grant stays with its conversation through /clear, /resume and /branch", async () => {
    const { launch, phone, model, bash, write } = await setStage(scratch());
    write("Makefile", "a b:\n\t@true\n");
    const claude = await launch({ words });
    async function ask(command, choice) {
      await claude.begin(bash(command));
      const card = await phone.card(command);
      await phone.answer(card, choice);
      await phone.outcome(card);
      await claude.idle();
      return card;
    }
    async function go(command) {
      const before = phone.link.runs.map(({ id }) => id);
      await claude.submit(command);
      await phone.until(() => phone.link.runs.some(({ id }) => !before.includes(id)));
      await claude.idle();
    }

    const first = await ask("make a", sessionGrant);
    await go("/clear");
    await ask("make b", sessionGrant);
    await go(`/resume ${conversationOf(first)}`);
    expect(conversationOf(await ask("make b", "deny"))).toBe(conversationOf(first));
    const granted = bash("make a");
    await claude.begin(granted);
    expect((await model.result(granted)).isError).toBe(false);
    await claude.idle();
    await go("/branch");
    expect(conversationOf(await ask("make a", "deny"))).not.toBe(conversationOf(first));
  });

  test("a teammate's prompt is a notice with its name and command, which the phone can deny", async () => {
    const { launch, sandbox, phone, model, bash, card } = await setStage(scratch());
    const env = { CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS: "1" };
    const claude = await launch({ words: [...words, "--teammate-mode", "tmux"], env });
    const call = bash("touch by-teammate");
    model.script("Teammate task", call);
    await claude.begin(model.call("Agent", { description: "Tidy up", prompt: "Teammate task", name: "tidier" }));
    const notice = await card("notice", ({ body }) => body.message.includes("touch by-teammate"));
    expect(notice.body.title).toBe("Claude Code's teammate “tidier” wants to use Bash");
    expect(phone.cards.filter(({ body }) => body.kind === "notice")).toEqual([notice]);
    await phone.answer(notice, "deny", { text: "Leave that file" });
    expect(await phone.outcome(notice)).toMatchObject(resumed("denied"));
    expect((await model.result(call)).text).toContain("Leave that file");
    await claude.answer("from the tidier agent", "1");
    await claude.hides("from the tidier agent");
    expect(existsSync(join(sandbox.project, "by-teammate"))).toBe(false);
  });
});

test("one conversation in two terminals is two runs, and quitting one leaves the other's card", async () => {
  const { launch, phone, bash, card, finished } = await setStage(scratch());
  const first = await launch();
  await first.begin("Begun.");
  const run = await finished("Begun.");
  const second = await launch({ words: ["--resume", conversationOf({ run })] });
  await second.begin(bash("touch second"));
  const waiting = await card("command");
  expect([conversationOf(waiting), waiting.run.id === run.id]).toEqual([conversationOf({ run }), false]);
  process.kill(first.pid, "SIGTERM");
  await first.exited();
  await phone.answer(waiting, "allow");
  expect(await phone.outcome(waiting)).toMatchObject(resumed("allowed"));
});

test("a card names the branch and worktree that the run has moved to in mid-turn", async () => {
  const { launch, sandbox, phone, model, bash, finished } = await setStage(scratch());
  const git = (...words) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...words], {
      env: sandbox.env,
      cwd: sandbox.project,
    });
  git("init", "-q", "-b", "main");
  git("commit", "-q", "--allow-empty", "-m", "Start");
  const claude = await launch({ words: ["--allowedTools", "EnterWorktree", "Bash(git switch:*)"] });
  const steps = [bash("git switch -c other"), bash("touch one"), model.call("EnterWorktree", { name: "side" })];
  await claude.begin(...steps, bash("touch two"), "Moved.");
  const one = await phone.card("touch one");
  expect(one.run.branch).toBe("other");
  await phone.answer(one, "deny");
  const two = await phone.card("touch two");
  expect(two.run.branch).toContain("side");
  expect(JSON.stringify(two.body)).toContain(join("worktrees", "side"));
  await phone.answer(two, "deny");
  expect((await finished("Moved.")).branch).toBe(two.run.branch);
});
