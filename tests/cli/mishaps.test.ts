// What happens to a daemon's files, or to its process, from outside.
import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { queueAnswer, queuedFrames } from "../../shared/link/device/exchange.ts";
import { putFrame } from "../../shared/mailbox/http.ts";
import { startDesktop } from "../support/desktop.ts";
import { pairPhone } from "../support/phone.ts";
import { startPushService } from "../support/push-service.ts";
import { cli, root } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";

const failure = (pattern) => ({ code: 1, stdout: "", stderr: expect.stringMatching(pattern) });

test("with its installed files gone, a daemon still pushes and takes a notification's answer, and says to restart", async () => {
  const sandbox = scratch();
  const dist = join(sandbox.folder, "install", "dist");
  const install = () => cpSync(join(root, "dist"), dist, { recursive: true });
  install();
  cpSync(join(root, "package.json"), join(dist, "..", "package.json"));
  symlinkSync(join(root, "node_modules"), join(dist, "..", "node_modules"));
  const start = sandbox.start;
  sandbox.start = (words, options) => sandbox.spawn(process.execPath, [join(dist, "sayso.js"), ...words], options);
  const desktop = await startDesktop(sandbox);
  sandbox.start = start;
  const phone = await pairPhone(desktop);
  const service = await startPushService(sandbox);
  rmSync(dist, { recursive: true });

  await desktop.daemon.prints(/updated or removed.*Restart it/);
  expect((await sandbox.sayso(["status"])).stdout).toContain("Restart it");
  await phone.until(() => phone.link.desktop.problem?.includes("Restart it"));
  await phone.note({ type: "subscribe", subscription: service.subscription() });
  const asking = desktop.ask({
    kind: "edit",
    tool: "Write",
    changes: [{ type: "write", path: "new.txt", content: "x\n" }],
  });
  const card = await phone.card();
  phone.close();
  await expect.poll(() => service.posts.length).toBeGreaterThan(0);
  await queueAnswer(phone.store, phone.link.id, card, { choice: card.choices.find(({ kind }) => kind === "allow").id });
  for (const [key, frame] of queuedFrames(phone.link)) await putFrame(fetch, phone.link.address, key, 0, frame);
  expect(await asking.resume()).toMatchObject({ kind: "allow" });

  install();
  await expect.poll(async () => (await desktop.client.call("status", {})).problems).toEqual([]);
});

describe("SAYSO_HOME", () => {
  test("deleted under the daemon stops it with the reason, and leaves a new daemon there unharmed", async () => {
    const sandbox = scratch();
    const { daemon, home } = await startDesktop(sandbox);
    daemon.child.kill("SIGSTOP");
    rmSync(home.folder, { recursive: true });
    const successor = await startDesktop(sandbox);
    daemon.child.kill("SIGCONT");
    expect(await daemon.exited).toMatchObject({ code: 1, stderr: expect.stringMatching(/was deleted.*sayso start/) });
    expect((await sandbox.json("status")).pid).toBe(successor.daemon.child.pid);
  });

  test("with a damaged file names it and the way out, and changes nothing in it", async () => {
    const sandbox = scratch();
    const desktop = await startDesktop(sandbox);
    await pairPhone(desktop);
    await desktop.kill("SIGTERM");
    const { state, folder } = desktop.home;
    execFileSync(
      process.execPath,
      ["-e", "new (require('libsql'))(process.argv[1]).exec('PRAGMA wal_checkpoint(TRUNCATE)')", state],
      { cwd: root },
    );
    const whole = readFileSync(state);
    const damaged = [
      Buffer.from(whole).fill(7, 0, 100),
      Buffer.from(whole).fill(7, whole.length - 4096),
      whole.subarray(0, 9000),
    ];
    for (const bytes of damaged) {
      writeFileSync(state, bytes);
      expect(await sandbox.sayso(["start"])).toEqual(
        failure(/state\.db is damaged.*backup.*move it away.*Rules are kept/),
      );
      expect(readFileSync(state).equals(bytes)).toBe(true);
    }
    rmSync(state);
    writeFileSync(join(folder, "daemon.lock"), "not a database, but long enough to be taken for one".repeat(9));
    expect(await sandbox.sayso(["start"])).toEqual(failure(/daemon\.lock is damaged.*delete it/));
    rmSync(join(folder, "daemon.lock"));
    await desktop.start();
  });

  test("that is read-only, or is a file, is named with what to do", async () => {
    const sandbox = scratch();
    const folder = sandbox.env.SAYSO_HOME;
    // Root ignores file modes unless it gives up that capability.
    const asUser = process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override"] : [];
    const sayso = (...words) => sandbox.spawn("env", [...asUser, process.execPath, cli, ...words]).exited;
    const noAccess = failure(/cannot read and write .*Give your user access/);
    mkdirSync(folder, { mode: 0o500 });
    expect(await sayso("start")).toEqual(noAccess);
    expect(await sayso("rules", "add", "deny", "--command", "ls")).toEqual(noAccess);

    chmodSync(folder, 0o700);
    await (await startDesktop(sandbox)).kill("SIGTERM");
    chmodSync(join(folder, "state.db"), 0o400);
    expect(await sayso("start")).toEqual(noAccess);

    rmSync(folder, { recursive: true });
    writeFileSync(folder, "");
    expect(await sayso("start")).toEqual(failure(/Check that SAYSO_HOME names a folder/));
  });
});

test("while the daemon is suspended, every command ends and says so, and nothing that timed out runs later", async () => {
  const sandbox = scratch();
  const desktop = await startDesktop(sandbox);
  desktop.daemon.child.kill("SIGSTOP");

  const timed = sandbox.sayso(["run", "--timeout", "1", "--", "touch", "late"]);
  const lines = ["status", "inbox", "log", "devices", "grants", "pair", "ask Why?"];
  for (const { code, stderr } of await Promise.all(lines.map((line) => sandbox.sayso(line.split(" "))))) {
    expect([code, stderr]).toEqual([69, expect.stringMatching(/does not respond.*fg/)]);
  }
  expect((await timed).code).toBe(75);

  desktop.daemon.child.kill("SIGCONT");
  await expect.poll(() => desktop.client.call("inbox", {})).toEqual([]);
  expect(existsSync(join(sandbox.project, "late"))).toBe(false);
});
