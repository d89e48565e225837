import { describe, expect, test } from "vitest";
import { openBrowser } from "../support/browser.ts";
import { startDesktop } from "../support/desktop.ts";
import { joinPhone, pairPhone } from "../support/phone.ts";
import { operatorKey, startTestRelay } from "../support/relay.ts";
import { scratch } from "../support/scratch.ts";
import { agree, pairingLink, pairOnTerminal, reply, saysoOnTerminal } from "./desk.ts";

async function pairWithJson(sandbox, ...words) {
  const pairing = sandbox.start(["pair", "--json", ...words]);
  return { pairing, invitation: JSON.parse((await pairing.prints(/.+\n/))[0]) };
}

async function grantOnce(desktop, phone) {
  const asking = desktop.ask("npm test");
  await phone.answer(await phone.card(), ({ kind, scope }) => kind === "grant" && scope === "always");
  await asking.resume();
}

describe("sayso pair", () => {
  test("with --json prints one line, reads the digits, and exits 0 though its input stays open", async () => {
    const sandbox = scratch();
    const desktop = await startDesktop(sandbox);
    const { pairing, invitation } = await pairWithJson(sandbox, "--may", "Once");
    expect(invitation).toEqual({ url: `${desktop.url}/#pair=${invitation.code}`, code: expect.any(String) });
    await joinPhone(sandbox, invitation.url, (digits) => pairing.child.stdin.write(`\n ${digits} \r\n`));
    expect(await pairing.exited).toEqual({ code: 0, stdout: `${JSON.stringify(invitation)}\n`, stderr: "" });
    await expect.poll(() => sandbox.json("devices")).toMatchObject([{ name: "Phone", may: "once", online: true }]);
  });

  test.each([
    ["wrong digits", (digits) => (digits === "000000" ? "111111" : "000000"), /not the digits/],
    ["no digits", () => "", /ended before the six digits/],
  ])("%s pair nothing, and both ends are told", async (_what, typed, message) => {
    const sandbox = scratch();
    await startDesktop(sandbox);
    const { pairing, invitation } = await pairWithJson(sandbox);
    const joined = joinPhone(sandbox, invitation.url, (digits) => pairing.child.stdin.end(typed(digits)));
    await expect(joined).rejects.toThrow();
    expect(await pairing.exited).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
    expect(await sandbox.json("devices")).toEqual([]);
  });

  test("with --passkey waits until the device has made one, and the device is listed with it", async () => {
    const sandbox = scratch();
    await startDesktop(sandbox);
    const phone = await openBrowser(sandbox);
    await phone.addAuthenticator();
    const terminal = await saysoOnTerminal(sandbox, ["pair", "--passkey"]);
    await phone.page.goto(pairingLink.exec(await terminal.shows(pairingLink))[0]);
    await phone.tap("Pair");
    await reply(terminal, "six digits", await phone.digits());
    await phone.shows("Create passkey");
    expect(await terminal.shows("tap Create passkey on Browser")).not.toContain("Paired with");
    await phone.tap("Create passkey");
    expect(await terminal.exited()).toBe(0);
    expect((await sandbox.sayso(["devices"])).stdout).toContain("allow always, with a passkey");
  });

  test("with --passkey says at once that an app at an IP address can make none", async () => {
    const sandbox = scratch();
    await startDesktop(sandbox, { words: ["--app-url", "http://127.0.0.1:8080"] });
    const stderr = expect.stringMatching(/IP address[\s\S]*localhost.*without --passkey/);
    expect(await sandbox.sayso(["pair", "--passkey"])).toEqual({ code: 1, stdout: "", stderr });
  });

  test("stops waiting for the digits when the daemon stops", async () => {
    const sandbox = scratch();
    const desktop = await startDesktop(sandbox);
    const terminal = await saysoOnTerminal(sandbox, ["pair"]);
    joinPhone(sandbox, pairingLink.exec(await terminal.shows(pairingLink))[0], () => {}).catch(() => {});
    await terminal.shows("six digits");
    await desktop.kill();
    await terminal.shows("Sayso is not running");
    expect(await terminal.exited()).toBe(69);
  });

  test("on a terminal spins while it waits, and Ctrl+C voids the link", async () => {
    const sandbox = scratch();
    await startDesktop(sandbox);
    const terminal = await saysoOnTerminal(sandbox, ["pair"]);
    const [link] = pairingLink.exec(await terminal.shows(/[⠀-⣿] Waiting for you to tap Pair/));
    await terminal.press("C-c");
    expect(await terminal.exited()).toBe(130);
    await expect(joinPhone(sandbox, link, () => {})).rejects.toThrow(/cancelled/i);
  });

  test("a device's name stays text on the terminal, and the device can be removed by the name as listed", async () => {
    const sandbox = scratch();
    await startDesktop(sandbox);
    const terminal = await saysoOnTerminal(sandbox, ["pair"]);
    await pairOnTerminal(sandbox, terminal, { name: "My \x1b[2J\u202ephone" });
    const listed = "My ‹U+001B›[2J‹U+202E›phone";
    expect(await terminal.shows(`Paired with ${listed}.`)).toContain(`“${listed}” shows a confirmation code`);
    expect(await terminal.exited()).toBe(0);
    expect((await sandbox.sayso(["devices"])).stdout).toContain(listed);
    expect((await sandbox.sayso(["devices", "remove", ...listed.toLowerCase().split(" ")])).code).toBe(0);
    expect(await sandbox.json("devices")).toEqual([]);
  });
});

describe("sayso devices", () => {
  test("remove works with the relay down, and offers to remove the device's grants", async () => {
    const sandbox = scratch();
    const relay = await startTestRelay(sandbox);
    const desktop = await startDesktop(sandbox, {
      words: ["--relay", relay.url],
      env: { SAYSO_RELAY_KEY: operatorKey },
    });
    await grantOnce(desktop, await pairPhone(desktop));
    await relay.stop();
    const terminal = await saysoOnTerminal(sandbox, ["devices", "remove", "Phone"]);
    await agree(terminal, "Remove its 1 grant too?");
    expect(await terminal.exited()).toBe(0);
    expect([await sandbox.json("devices"), await sandbox.json("grants")]).toEqual([[], []]);
  });

  test("off a terminal remove keeps the grants and says so, unless given --grants", async () => {
    const sandbox = scratch();
    const desktop = await startDesktop(sandbox);
    await grantOnce(desktop, await pairPhone(desktop, { name: "Lost" }));
    await sandbox.sayso(["devices", "remove", "Lost", "--grants"]);
    expect(await sandbox.json("grants")).toEqual([]);

    await grantOnce(desktop, await pairPhone(desktop, { name: "Old" }));
    expect((await sandbox.sayso(["devices", "remove", "Odl"])).stderr).toContain("The devices are: “Old”");
    expect((await sandbox.sayso(["devices", "remove", "Old"])).stdout).toContain("Kept its 1 grant");
    expect(await sandbox.json("grants")).toHaveLength(1);
  });

  test("test fails, and says why, for a device whose notifications are off", async () => {
    const sandbox = scratch();
    await pairPhone(await startDesktop(sandbox));
    const { code, stderr } = await sandbox.sayso(["devices", "test", "Phone"]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/notification/i) });
  });
});
