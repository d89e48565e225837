// What the manual of version 0.1.0 promised to scripts. A line here changes only with an upgrade step in the changelog.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startDesktop } from "../support/desktop.ts";
import { joinPhone } from "../support/phone.ts";
import { Sandbox } from "../support/sandbox.ts";

const flags = {
  start: "--port --tunnel --public-url --relay --app-url --local --guide --no-guide",
  pair: "--may --passkey --json --finish",
  devices: "--json",
  "devices remove": "--grants --no-grants",
  "devices test": "",
  attach: "--plan-returns --no-plan-returns",
  detach: "",
  status: "--json",
  log: "--limit --run --json",
  inbox: "--json",
  run: "--timeout",
  ask: "--option --multi --no-other --secret --timeout",
  plan: "--timeout",
  grants: "--json",
  "grants remove": "",
  mode: "--run --yes --json",
  rules: "--json",
  "rules add": "--command --tool --project --in-plan",
  "rules remove": "--command --tool --project",
  check: "--command --tool --mode --json",
  doctor: "--json",
  "service install": "",
  "service remove": "",
  relay: "--port --host --database --storage --proxies --open --no-app",
  deploy: "--name --open --dry-run",
  acp: "",
  mcp: "--wait",
};

const sandbox = new Sandbox();
afterAll(() => sandbox.close());
const sayso = (line, options) => sandbox.sayso(line.split(" "), options);

test.concurrent.for(Object.entries(flags))(
  "sayso %s is there, with its flags",
  async ([command, promised], { expect }) => {
    const { code, stdout } = await sayso(`${command} --help`);
    expect([code, stdout]).toEqual([0, expect.stringContaining(`Usage: sayso ${command}`)]);
    expect(stdout.match(/(?<=^ {2}(-\w, )?)--?[\w-]+/gm)).toEqual(expect.arrayContaining(promised.match(/\S+/g) ?? []));
  },
);

test("with no daemon, what needs one exits with 69, and doctor with 1", async () => {
  for (const line of ["status", "run -- true", "ask Why?", "pair --json", "inbox"]) {
    expect((await sayso(line)).code, line).toBe(69);
  }
  const doctor = await sayso("doctor --json", { env: { PATH: sandbox.bin } });
  expect([doctor.code, JSON.parse(doctor.stdout)[0].ok]).toEqual([1, false]);
});

describe("with a daemon and a phone", () => {
  let phone;
  beforeAll(async () => {
    await startDesktop(sandbox);
    const pairing = sandbox.start(["pair", "--json", "--may", "always"]);
    const invitation = JSON.parse((await pairing.prints(/.+\n/))[0]);
    expect(Object.keys(invitation)).toEqual(["url", "code"]);
    phone = await joinPhone(sandbox, invitation.url, (digits) => pairing.child.stdin.write(`${digits}\n`));
    expect((await pairing.exited).code).toBe(0);
  });

  async function answered(words, choice, rest) {
    const exited = sandbox.sayso(words);
    const card = await phone.card();
    await phone.answer(card, choice, rest);
    await phone.outcome(card);
    return exited;
  }

  test("run exits with its command's status, or with the status for why it did not run", async () => {
    writeFileSync(join(sandbox.project, "text"), "");
    for (const [words, choice, code] of [
      [["sh", "-c", "exit 3"], "allow", 3],
      [["sh", "-c", "kill -TERM $$"], "allow", 143],
      [["./text"], "allow", 126],
      [["no-such-program"], "allow", 127],
      [["make"], "deny", 77],
    ]) {
      expect((await answered(["run", "--", ...words], choice)).code, `${words}`).toBe(code);
    }
    expect((await sayso("run --timeout 100ms -- make")).code).toBe(75);
    await phone.caughtUp();
    await phone.until(() => phone.cards.length === 0);
  });

  test("ask and plan print only the answer", async () => {
    const replies = [{ id: "answer", picked: ["a", "b"] }];
    const asked = await answered("ask Which? --multi --option a --option b --no-other".split(" "), "send", { replies });
    expect(asked).toMatchObject({ code: 0, stdout: "a\nb\n" });
    writeFileSync(join(sandbox.project, "plan.md"), "# Plan\n");
    expect(await answered(["plan", "plan.md"], "approve")).toMatchObject({ code: 0, stdout: "# Plan\n" });
  });

  test("every listing prints one line of JSON, with the fields that the manual names", async () => {
    const listings = {
      status: { waiting: [] },
      "devices list": [{ push: { state: "off" } }],
      "check --command ls --mode default": {
        verdict: expect.any(String),
        reason: expect.any(String),
        flags: [],
        parts: [expect.anything()],
      },
      "log -n 1": [{}],
      "grants ls": [],
      inbox: [],
      rules: { rules: [] },
      mode: { mode: "default" },
    };
    for (const [line, fields] of Object.entries(listings)) {
      const { code, stdout } = await sayso(`${line} --json`);
      expect([code, stdout], line).toEqual([0, expect.stringMatching(/^.+\n$/)]);
      expect(JSON.parse(stdout), line).toMatchObject(fields);
    }
  });
});
