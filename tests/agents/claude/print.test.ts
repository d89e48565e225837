import { describe, expect, test } from "vitest";
import { until } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";
import { onboard, setups } from "./launch.ts";
import { resumed, setStage, testIf } from "./stage.ts";

describe.each(setups)("claude -p $name", ({ words, isManaged }) => {
  /** Its standard error goes to the file `errors`. */
  function print({ sandbox, model }, calls, more = []) {
    onboard(sandbox, model);
    model.script("Go ahead", ...calls);
    const all = [...words, ...more, "--permission-mode", "default", "-p", "Go ahead"];
    const running = sandbox.spawn("sh", ["-c", 'exec claude "$@" 2> errors', "sh", ...all], { env: model.env });
    running.child.stdin.end();
    return running.exited;
  }

  async function expectDenied(stage, more = []) {
    const call = stage.bash("echo ran >> printed");
    expect(await print(stage, [call], more)).toMatchObject({ code: 0, stdout: "Done.\n" });
    expect([call.result.isError, stage.read("printed"), stage.read("errors")]).toEqual([true, "", ""]);
  }

  test("says that it waits for the phone, and waits across a restart of the daemon", async () => {
    const stage = await setStage(scratch());
    const exited = print(stage, [stage.bash("echo ran >> printed")]);
    const card = await stage.card("command");
    await expect.poll(() => stage.read("errors")).toContain("waiting for an answer");
    await stage.desktop.kill();
    await stage.desktop.start();
    await stage.phone.answer(card, "allow");
    expect(await exited).toMatchObject({ code: 0, stdout: "Done.\n" });
    expect(await stage.phone.outcome(card)).toMatchObject(resumed("allowed"));
    expect(stage.read("printed")).toBe("ran\n");
  });

  testIf(!isManaged)("denies as it does without Sayso, whenever nobody can answer", async () => {
    const stage = await setStage(scratch());
    const { desktop, sandbox } = stage;
    await expectDenied(stage, ["--permission-prompts", "none"]);

    const [{ name }] = await desktop.client.call("devices", {});
    await sandbox.sayso(["devices", "remove", name]);
    await expectDenied(stage);
    stage.setRules([{ action: "allow", command: "touch" }]);
    const allowed = stage.bash("touch allowed");
    await print(stage, [allowed]);
    expect(allowed.result.isError).toBe(false);

    desktop.daemon.child.kill("SIGSTOP");
    // A request that is left open holds Claude Code's exit for a minute, which is longer than this waits.
    let isOver = false;
    const denied = expectDenied(stage).finally(() => (isOver = true));
    await Promise.all([denied, until(() => isOver, "claude -p to exit")]);
    await desktop.kill();
    await expectDenied(stage);
  });
});
