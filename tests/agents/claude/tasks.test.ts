import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { scratch } from "../../support/scratch.ts";
import { startTerminal } from "../../support/terminal.ts";
import { allowTasks, onboard, withManaged } from "./launch.ts";
import { resumed, setStage } from "./stage.ts";

/** A stage whose project is a repository. No terminal is open. */
async function setTaskStage(words) {
  const stage = await setStage(scratch());
  const { sandbox, model, phone } = stage;
  onboard(sandbox, model);
  allowTasks(sandbox, model, words);
  stage.git("init", "-q");
  stage.git("commit", "-q", "--allow-empty", "-m", "Start");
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

test("under an organization's settings too, a task starts in its folder and mode, outlives Sayso, and is picked up", async () => {
  const { sandbox, desktop, model, phone, bash, read, write, offer, start, finished, steps } = await setTaskStage(
    withManaged(),
  );
  write("private.txt", "what the file holds");
  const text = "--model x /clear @private.txt";
  model.script(
    text,
    model.call("Write", { file_path: "edited.txt", content: "yes" }),
    bash("node -p 1 > ran.txt"),
    "All done.",
  );
  const { id, state, reason, session } = await start(await offer(sandbox.project, "acceptEdits"), text);
  expect([state, reason]).toEqual(["delivered", undefined]);
  const card = await phone.card("ran.txt");
  await desktop.kill();
  await desktop.start();
  await phone.answer(card, "allow");
  expect(await phone.outcome(card)).toMatchObject(resumed("allowed"));
  const run = await finished("All done.");
  expect(run).toMatchObject({ session, mode: "acceptEdits", title: text });
  expect((await steps(text))[0]).toMatchObject({ kind: "prompt", text, from: "device", device: "Phone", order: id });
  expect([read("edited.txt"), read("ran.txt")]).toEqual(["yes", "1\n"]);
  expect(model.userTexts().filter((each) => each === text)).toHaveLength(1);
  expect(JSON.stringify(model.requests)).not.toContain("what the file holds");
  await (await startTerminal(sandbox, "sh", ["-c", run.pickUp])).shows("All done.");
});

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
