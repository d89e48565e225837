import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readText } from "../../../desktop/agents/file.ts";
import { scratch } from "../../support/scratch.ts";
import { withClaudeStub, withManaged } from "./launch.ts";
import { PROMPT, resumed, setStage } from "./stage.ts";

const MODS_OFF = { pluginConfigs: { "cc-plugin-sec-default@builtin": { options: { allowManagedModsOnly: true } } } };
const HOOKS_OFF = { allowManagedHooksOnly: true };

const exchanged = (sandbox, claude) =>
  readdirSync(join(sandbox.env.CLAUDE_CONFIG_DIR, "plugins", "data", "sayso-skills-dir", `${claude.pid}`)).sort();
const waitingHooks = (claude) =>
  readText(`/proc/${claude.pid}/task/${claude.pid}/children`)
    .match(/\d+/g)
    ?.filter((pid) => readText(`/proc/${pid}/cmdline`)?.includes("forward.sh")) ?? [];

test("with no organization's settings, no hook process waits and no request is written to disk", async () => {
  const { launch, sandbox, bash, card } = await setStage(scratch());
  const claude = await launch();
  await claude.begin(bash("touch one"));
  await card("command");
  expect([waitingHooks(claude), exchanged(sandbox, claude)]).toEqual([[], ["loaded"]]);
  expect(await claude.history()).not.toContain("Sayso is off");
});

test("a hook leaves no process and no file, however its prompt ends", async () => {
  const { launch, sandbox, phone, bash } = await setStage(scratch());
  const claude = await launch({ words: withManaged() });
  const endings = {
    phone: (card) => phone.answer(card, "allow"),
    yes: () => claude.answer(PROMPT, "1"),
    escape: () => claude.answer(PROMPT, "Escape"),
    killed: () => process.kill(claude.pid, "SIGKILL"),
  };
  for (const [name, end] of Object.entries(endings)) {
    await claude.begin(bash(`touch ${name}`));
    const card = await phone.card(`touch ${name}`);
    const [hook] = waitingHooks(claude);
    expect(hook).toBeDefined();
    await end(card);
    await expect.poll(() => readText(`/proc/${hook}/cmdline`)).toBeFalsy();
    await expect.poll(() => exchanged(sandbox, claude)).toEqual(["forward", "loaded"]);
    if (name !== "killed") await claude.idle();
  }
});

test("an organization's own hook is neither overtaken by a rule nor held back, and its deny rule holds", async () => {
  const { launch, desktop, phone, model, bash, card } = await setStage(scratch());
  writeFileSync(desktop.home.config, JSON.stringify({ rules: [{ action: "allow", tool: "Bash" }] }));
  const decision = { behavior: "deny", message: "Not by policy" };
  const output = JSON.stringify({ hookSpecificOutput: { hookEventName: "PermissionRequest", decision } });
  const command = `! grep -q policed || { sleep 0.5; echo '${output}'; }`;
  const hooks = { PermissionRequest: [{ matcher: "Bash", hooks: [{ type: "command", command }] }] };
  const claude = await launch({ words: [...withManaged(), "--settings", JSON.stringify({ hooks })] });
  const [ruled, policed] = [bash("x y"), bash("touch policed")];
  await claude.begin(ruled, policed, bash("touch undecided"), model.call("Write", { file_path: "a", content: "" }));
  expect([(await model.result(ruled)).isError, (await model.result(policed)).text]).toEqual([true, "Not by policy"]);
  const notice = await card("notice", ({ body }) => body.message.includes("touch undecided"));
  expect(notice.body.message).toContain("PermissionRequest hook");
  await phone.answer(notice, "deny");
  const edit = await card("edit");
  await phone.answer(edit, "allow");
  expect(await phone.outcome(edit)).toMatchObject(resumed("allowed"));
});

test.each([
  ["allowManagedModsOnly", MODS_OFF],
  ["allowManagedHooksOnly", HOOKS_OFF],
])("under %s nothing is carried, and the run, doctor and attach say so", async (name, settings) => {
  const { launch, sandbox, phone, model, bash, card, runIs } = await setStage(scratch());
  const claude = await launch({ words: withManaged(settings) });
  const call = bash("touch private");
  await claude.begin(call);
  const notice = await card("notice");
  expect(notice.body.message).toContain("Sayso is off in this session");
  expect(JSON.stringify(phone.cards)).not.toContain("private");
  expect(notice.choices.map(({ kind }) => kind)).toEqual(["dismiss"]);
  await runIs({ mode: "Sayso is off" });
  expect((await claude.history()).includes("Sayso is off")).toBe(settings === MODS_OFF);
  await claude.answer(PROMPT, "1");
  expect((await model.result(call)).isError).toBe(false);

  writeFileSync(join(sandbox.env.CLAUDE_CONFIG_DIR, "remote-settings.json"), JSON.stringify(settings));
  const named = new RegExp(`"${name}" in .*only its administrator`, "s");
  const env = withClaudeStub(sandbox);
  const { stdout } = await sandbox.sayso(["doctor"], { env });
  expect(stdout).toContain(`(process ${claude.pid}) did not load Sayso's mod`);
  expect(stdout).toMatch(named);
  expect((await sandbox.sayso(["attach", "claude"], { env })).stdout.replaceAll("\n", " ")).toMatch(named);
});
