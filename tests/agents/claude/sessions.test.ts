import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readText } from "../../../desktop/agents/file.ts";
import { killGroup } from "../../support/terminal.ts";
import { setups } from "./launch.ts";
import { resumed, sharedStage, testIf } from "./stage.ts";

const conversationOf = ({ run }) => run.id.split(":")[1];
const sessionGrant = ({ kind, scope }) => kind === "grant" && scope === "session";

/** A teammate has its own pane. Left to end with the terminal, it writes files while the sandbox is being removed. */
function killTeammate(lead) {
  const tmux = /PPid:\s*(\d+)/.exec(readText(`/proc/${lead.pid}/status`))[1];
  const panes = readText(`/proc/${tmux}/task/${tmux}/children`).match(/\d+/g).map(Number);
  for (const pane of panes) if (pane !== lead.pid) killGroup(pane);
}

describe.each(setups)("$name", ({ words, isManaged }) => {
  const stage = sharedStage({
    words: [...words, "--teammate-mode", "tmux"],
    env: { CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS: "1" },
  });

  test("a session grant stays with its conversation through /clear, /resume and /branch, and messages follow", async () => {
    const { claude, phone, model, bash, write } = stage;
    write("Makefile", "a b:\n\t@true\n");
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
    model.script("Back again", "Resumed here.");
    expect(await stage.order({ type: "message", text: "Back again" })).toMatchObject({ state: "delivered" });
    await stage.finished("Resumed here.");
    expect(JSON.stringify(model.requests.at(-1).messages)).toMatch(/make a.*Back again/);
    await claude.idle();
    expect(conversationOf(await ask("make b", "deny"))).toBe(conversationOf(first));
    const granted = bash("make a");
    await claude.begin(granted);
    expect((await model.result(granted)).isError).toBe(false);
    await claude.idle();
    await go("/branch");
    expect(conversationOf(await ask("make a", "deny"))).not.toBe(conversationOf(first));
  });

  testIf(!isManaged)(
    "one conversation in two terminals is two runs, and quitting one leaves the other's card",
    async () => {
      const { claude, launch, phone, bash, card } = stage;
      await claude.begin(bash("touch first"));
      const waiting = await card("command");
      const second = await launch({ words: ["--resume", conversationOf(waiting)] });
      await phone.until(() =>
        phone.link.runs.some((run) => run.id !== waiting.run.id && conversationOf({ run }) === conversationOf(waiting)),
      );
      process.kill(second.pid, "SIGTERM");
      await second.exited();
      await phone.answer(waiting, "allow");
      expect(await phone.outcome(waiting)).toMatchObject(resumed("allowed"));
      await claude.idle();
    },
  );

  test("a teammate's prompt is a notice with its name and command, which the phone can deny", async () => {
    const { claude, sandbox, phone, model, bash, card } = stage;
    const call = bash("touch by-teammate");
    model.script("Teammate task", call);
    await claude.begin(model.call("Agent", { description: "Tidy up", prompt: "Teammate task", name: "tidier" }));
    const notice = await card("notice", ({ body }) => body.message.includes("touch by-teammate"));
    sandbox.defer(() => killTeammate(claude));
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
