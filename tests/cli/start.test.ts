import { once } from "node:events";
import { existsSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import decodeQR from "qr/decode.js";
import { describe, expect, test } from "vitest";
import { drawQr } from "../../desktop/cli/pairing.ts";
import { startDesktop } from "../support/desktop.ts";
import { joinPhone, pairPhone } from "../support/phone.ts";
import { operatorKey, startTestRelay } from "../support/relay.ts";
import { freePort } from "../support/sandbox.ts";
import { scratch } from "../support/scratch.ts";
import { pairingLink, startPlainly } from "./desk.ts";

/** Photographs a code that is drawn in half blocks, light on dark. */
function scan(lines) {
  const rows = lines.flatMap((line) => ["▀█", "▄█"].map((lit) => [...line].map((block) => lit.includes(block))));
  const [scale, width, height] = [6, rows[0].length * 6, rows.length * 6];
  const data = new Uint8Array(width * height * 4).map((_, at) => {
    const [x, y] = [(at >> 2) % width, Math.floor((at >> 2) / width)];
    return at % 4 === 3 || rows[Math.floor(y / scale)][Math.floor(x / scale)] ? 255 : 0;
  });
  return decodeQR({ width, height, data });
}

/** Starts Sayso with these flags alone, and gives its status as it was before it stopped. */
async function statusAfter(sandbox, words, env) {
  const running = sandbox.start(["start", "--no-guide", ...words], { env });
  await running.prints(/Sayso is running/);
  const status = await sandbox.json("status");
  const pairing = sandbox.start(["pair", "--json"]);
  const [said] = await pairing.prints(/.+\n/);
  await pairing.kill();
  await running.kill("SIGTERM");
  return { ...status, invites: said.includes("#pair=") };
}

describe("a first start off a terminal", () => {
  test("shows a link, takes the digits from its input, sends a first card, and attaches nothing", async () => {
    const sandbox = scratch();
    const running = await startPlainly(sandbox);
    const [link] = await running.prints(pairingLink);
    expect(link).toMatch(/^http:\/\/localhost:\d+\/#pair=/);
    const phone = await joinPhone(sandbox, link, (digits) => running.child.stdin.write(`${digits}\r\n`));
    await phone.answer(await phone.card("Hello from Sayso"), "allow");
    await running.prints(/That was a complete approval/);
    expect(running.stdout).toContain("sayso start --tunnel tailscale");
    expect(running.stdout).not.toMatch(/[█▀▄]|mailbox=/);
    expect((await sandbox.sayso(["doctor"])).stdout).not.toContain("is attached");

    await running.kill("SIGTERM");
    const again = await startPlainly(sandbox, ["--port", new URL(link).port]);
    await sandbox.json("status");
    await again.kill("SIGTERM");
    expect(await again.exited).toMatchObject({ code: 0, stdout: expect.not.stringContaining("#pair="), stderr: "" });
  });

  test("with its input closed, names the command that takes the digits", async () => {
    const sandbox = scratch();
    const running = await startPlainly(sandbox);
    running.child.stdin.end();
    const [link] = await running.prints(pairingLink);
    let finished;
    const phone = await joinPhone(sandbox, link, (input) => {
      finished = running
        .prints(/sayso (pair --finish=\S+)\n/)
        .then(([, line]) => sandbox.sayso(line.split(" "), { input }));
    });
    expect((await finished).code).toBe(0);
    await phone.answer(await phone.card("Hello from Sayso"), "deny");
    await running.prints(/Nothing ran/);
  });

  test("lets another pairing go first, and then raises no card", async () => {
    const sandbox = scratch();
    const running = await startPlainly(sandbox);
    const [first] = await running.prints(pairingLink);
    const pairing = sandbox.start(["pair", "--json"]);
    const { url } = JSON.parse((await pairing.prints(/.+\n/))[0]);
    await joinPhone(sandbox, url, (digits) => pairing.child.stdin.write(`${digits}\n`));
    expect((await pairing.exited).code).toBe(0);
    await running.prints(/link above no longer works/);
    await expect(joinPhone(sandbox, first, () => {})).rejects.toThrow(/cancelled/i);
    expect(await sandbox.json("status")).toMatchObject({ waiting: [], devices: [{ name: "Phone" }] });
  });

  test("shows a QR code of the link when a phone can open it", async () => {
    const running = await startPlainly(scratch(), ["--public-url", "Sayso.Example.com/"]);
    const [link] = await running.prints(pairingLink);
    expect(link).toMatch(/^https:\/\/sayso\.example\.com\/#pair=/);
    expect(running.stdout).toContain(drawQr(link).join("\n"));
    // The decoder misreads about one random code in a thousand, so the drawing is scanned on a fixed link.
    const fixed = "https://sayso.example.com/#pair=0123-4567-89AB-CDEF-GHJK-MNPQ-RSTV";
    expect(scan(drawQr(fixed))).toBe(fixed);
  });

  test("gives a line that makes the sayso command, when there is none", async () => {
    const sandbox = scratch();
    const [alias] = await (await startPlainly(sandbox)).prints(/alias sayso=.*\n/);
    const shell = sandbox.spawn("bash", ["-O", "expand_aliases", "-c", `${alias}sayso status`]);
    expect((await shell.exited).stdout).toContain("is running");
  });
});

describe("settings", () => {
  test("are remembered, and a new way to reach a phone replaces the old", async () => {
    const sandbox = scratch();
    const port = await freePort();
    await statusAfter(sandbox, ["--port", `${port}`, "--public-url", "https://one.example.com"]);
    expect((await statusAfter(sandbox, [])).appUrl).toBe("https://one.example.com");
    expect((await statusAfter(sandbox, ["--local"])).appUrl).toBe(`http://localhost:${port}`);
  });

  test("keep a relay's key and app address for that relay alone", async () => {
    const sandbox = scratch();
    const [relay, other] = [await startTestRelay(sandbox), await startTestRelay(sandbox)];
    const words = ["--relay", relay.url, "--app-url", "https://app.example.com"];
    await statusAfter(sandbox, words, { SAYSO_RELAY_KEY: `${operatorKey}\n` });
    const remembered = { invites: true, appUrl: "https://app.example.com", relay: { url: relay.url, embedded: false } };
    expect(await statusAfter(sandbox, [])).toMatchObject(remembered);
    expect(await statusAfter(sandbox, ["--relay", relay.url])).toMatchObject(remembered);
    expect(await statusAfter(sandbox, ["--relay", other.url])).toMatchObject({ invites: false, appUrl: other.url });
    expect(await statusAfter(sandbox, ["--relay", relay.url])).toMatchObject({ invites: true });
  });

  test("a second desktop is told where to get the key of the first one's built-in relay, and can then pair", async () => {
    const [first, second] = [await startDesktop(scratch()), scratch()];
    const keyless = await startDesktop(second, { words: ["--relay", first.url] });
    expect((await second.sayso(["pair"])).stderr).toContain("sayso relay --show-key");
    await keyless.kill();
    const { stdout } = await first.sandbox.sayso(["relay", "--show-key"]);
    const [, key, words] = /^SAYSO_RELAY_KEY=(\w+) sayso start (.+)\n$/.exec(stdout);
    expect(await statusAfter(second, words.split(" "), { SAYSO_RELAY_KEY: key })).toMatchObject({ invites: true });
  });

  test("a port that is in use is named with its fix, and is not remembered", async () => {
    const sandbox = scratch();
    const { appUrl } = await statusAfter(sandbox, ["--port", `${await freePort()}`]);
    const taken = createServer().listen(0, "127.0.0.1");
    await once(taken, "listening");
    sandbox.defer(() => taken.close());
    const { port } = taken.address();
    const stderr = `Port ${port} is in use. Stop what is using it, or run: sayso start --port ${port + 1}\n`;
    expect(await sandbox.sayso(["start", "--port", `${port}`])).toEqual({ code: 1, stdout: "", stderr });
    expect((await statusAfter(sandbox, [])).appUrl).toBe(appUrl);
  });

  test.each(["--relay", "--public-url", "--app-url"])("%s refuses plain HTTP beyond loopback", async (flag) => {
    const sandbox = scratch();
    const { code, stderr } = await sandbox.sayso(["start", flag, "http://sayso.example.com"]);
    expect(code).toBe(1);
    expect(stderr).toContain("must begin with https://");
    expect(existsSync(sandbox.env.SAYSO_HOME)).toBe(false);
  });
});

describe("the daemon", () => {
  test("listens on loopback only, even behind a public address, and keeps its files private", async () => {
    const sandbox = scratch();
    const { port } = await startDesktop(sandbox, { words: ["--public-url", "https://sayso.example.com"] });
    const listener = new RegExp(`(\\w+):${port.toString(16).toUpperCase().padStart(4, "0")} \\S+ 0A`, "g");
    const tables = ["/proc/net/tcp", "/proc/net/tcp6"].filter(existsSync).map((path) => readFileSync(path, "utf8"));
    expect([...tables.join("").matchAll(listener)].map(([, address]) => address)).toEqual(["0100007F"]);
    expect(statSync(sandbox.env.SAYSO_HOME).mode & 0o077).toBe(0);
  });

  test("a second one on the same state refuses to start, and the first goes on", async () => {
    const sandbox = scratch();
    const desktop = await startDesktop(sandbox);
    const { code, stderr } = await sandbox.sayso(["start", "--port", `${await freePort()}`]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining("already running") });
    expect(await sandbox.json("status")).toMatchObject({ pid: desktop.daemon.child.pid, appUrl: desktop.url });
  });

  test("starts over the socket that a killed one left, and a waiting command goes on", async () => {
    const sandbox = scratch();
    const desktop = await startDesktop(sandbox);
    const phone = await pairPhone(desktop);
    const exited = sandbox.sayso(["run", "--", "touch", "ran"]);
    const card = await phone.card();
    await desktop.kill();
    expect(existsSync(desktop.home.socket)).toBe(true);
    await desktop.start();
    await phone.answer(card, "allow");
    expect((await exited).code).toBe(0);
    expect(existsSync(join(sandbox.project, "ran"))).toBe(true);
  });

  test("stops cleanly on Ctrl+C while its link is out", async () => {
    const running = await startPlainly(scratch());
    await running.prints(pairingLink);
    await running.kill("SIGINT");
    expect(await running.exited).toMatchObject({ code: 0, stderr: "" });
  });
});
