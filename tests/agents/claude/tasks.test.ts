import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../support/scratch.ts";
import { startTerminal } from "../../support/terminal.ts";
import { allowTasks, onboard, setups } from "./launch.ts";
import { resumed, setStage } from "./stage.ts";

/** A stage whose project is a repository. No terminal is open. */
async function setTaskStage(words) {
  const stage = await setStage(scratch());
  const { sandbox, model, phone } = stage;
  onboard(sandbox, model);
  allowTasks(sandbox, model, words);
  const script = "git init -q && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m Start";
  execFileSync("sh", ["-c", script], { env: sandbox.env, cwd: sandbox.project });
  async function offer(folder, mode = "default") {
    const added = await sandbox.sayso(["folders", "add", folder, "--agent", "claude", "--mode", mode]);
    expect(added).toMatchObject({ code: 0, stderr: "" });
    await phone.caughtUp();
    const isIt = (offered) => folder.endsWith(offered.path.slice(1)) && offered.mode === mode;
    return (await phone.until(() => phone.link.desktop.folders?.find(isIt))).id;
  }
  const start = async (folder, text, worktree) =>
    phone.orderStatus(await phone.startTask(folder, { type: "message", text }, worktree));
  return { ...stage, offer, start };
}

test.each(setups)(
  "$name, a task starts in its folder and mode, outlives Sayso, and is picked up",
  async ({ words }) => {
    const { sandbox, desktop, model, phone, bash, read, write, offer, start, finished } = await setTaskStage(words);
    write("private.txt", "what the file holds");
    const text = "--model x /clear @private.txt";
    model.script(
      text,
      model.call("Write", { file_path: "edited.txt", content: "yes" }),
      bash("node -p 1 > ran.txt"),
      "All done.",
    );
    const { state, reason, session } = await start(await offer(sandbox.project, "acceptEdits"), text);
    expect([state, reason]).toEqual(["delivered", undefined]);
    const card = await phone.card("ran.txt");
    await desktop.kill();
    await desktop.start();
    await phone.answer(card, "allow");
    expect(await phone.outcome(card)).toMatchObject(resumed("allowed"));
    const run = await finished("All done.");
    expect(run).toMatchObject({ session, mode: "acceptEdits", title: text });
    expect([read("edited.txt"), read("ran.txt")]).toEqual(["yes", "1\n"]);
    expect(model.userTexts().filter((each) => each === text)).toHaveLength(1);
    expect(JSON.stringify(model.requests)).not.toContain("what the file holds");
    await (await startTerminal(sandbox, "sh", ["-c", run.pickUp])).shows("All done.");
  },
);

test("a task gets a worktree of its own, and one that cannot start says what to do", async () => {
  const { sandbox, model, phone, read, offer, start, runIs } = await setTaskStage();
  const project = await offer(sandbox.project);
  model.script("Work apart", model.call("Write", { file_path: "apart.txt", content: "yes" }), "Written apart.");
  expect(await start(project, "Work apart", true)).toMatchObject({ state: "delivered" });
  await phone.answer(await phone.card("apart.txt"), "allow");
  await runIs({ detail: "Written apart.", mode: "default", changes: { files: 1 } });
  expect(read("apart.txt")).toBe("");

  const refusal = (words) => ({ state: "refused", reason: expect.stringContaining(words) });
  const untrusted = join(sandbox.home, "untrusted");
  mkdirSync(untrusted);
  expect(await start(await offer(untrusted), "Hello")).toMatchObject(refusal(`run claude in ${untrusted} once`));

  const settings = join(sandbox.env.CLAUDE_CONFIG_DIR, "settings.json");
  const { ANTHROPIC_API_KEY, ...env } = JSON.parse(readFileSync(settings, "utf8")).env;
  writeFileSync(settings, JSON.stringify({ env }));
  expect(await start(project, "Hello")).toMatchObject(refusal("claude auth login"));

  await sandbox.sayso(["detach", "claude"]);
  expect(await start(project, "Hello")).toMatchObject(refusal("sayso attach claude"));
});
