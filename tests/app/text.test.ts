import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { hasHidden } from "../../shared/text.ts";
import { pairPhone } from "../support/phone.ts";
import { goTo, sharedPair } from "./paired.ts";
import * as requests from "./requests.ts";

const shared = sharedPair();

/** Markup, a terminal escape, a bidi override and a zero-width space, behind the name of the field that holds them. */
const hostile = (field) => `${field}<img src=x>\u001b\u202e\u200b`;
const drawn = (field) => `${field}<img src=x>U+001BU+202EU+200B`;
/** The desktop spells out a short line itself, between brackets. */
const textOf = async (page) => (await page.textContent("body")).replace(/[‹›]/g, "");

async function expectVisible(fields) {
  const { page } = shared.phone;
  for (const field of fields) await expect.poll(() => textOf(page)).toContain(drawn(field));
  expect(hasHidden(await page.textContent("body"))).toBe(false);
  expect(await page.locator("img").count()).toBe(0);
}

/** Each builds a request from `text(field)`. */
const kinds = {
  command: (text) =>
    requests.command(text("command"), { input: { [text("name")]: text("value") }, says: text("says") }),
  edit: (text) => requests.write(text("path"), text("content")),
  tool: (text) => ({ kind: "tool", tool: text("tool"), server: text("server"), input: { a: text("value") } }),
  fetch: (text) => ({ kind: "fetch", tool: "WebFetch", url: `https://example.com/${text("url")}` }),
  plan: (text) => ({ kind: "plan", plan: `# ${text("title")}\n\n- ${text("step")}`, says: text("says") }),
  question: (text) => {
    const options = [{ label: text("label"), description: text("description"), preview: text("preview") }];
    return { kind: "question", questions: [{ id: "q", text: text("text"), header: text("header"), options }] };
  },
  form: (text) => ({
    ...requests.form({
      a: { type: "string", title: text("title"), description: text("description"), default: text("default") },
      b: { type: "string", enum: [text("option")] },
    }),
    server: text("server"),
    message: text("message"),
  }),
  link: (text) => ({
    kind: "link",
    server: text("server"),
    message: text("message"),
    url: `https://a.example/${text("url")}`,
  }),
  notice: (text) => ({ kind: "notice", title: text("title"), message: text("message") }),
};

test.each(Object.keys(kinds))(
  "markup and hidden characters in every field of a %s card stay visible text",
  async (kind) => {
    const { ask, desktop, phone, sandbox } = shared;
    const fields = [];
    const text = (field) => hostile(fields[fields.push(field) - 1]);
    const cwd = join(sandbox.home, text("project"));
    mkdirSync(cwd, { recursive: true });
    const control = { type: "attached", mode: "default", label: text("mode") };
    const run = desktop.run({ cwd, control, agent: text("agent"), coverage: hostile("coverage") });
    const asking = ask({ ...kinds[kind](text), child: text("child") }, { ...run, asked: hostile("asked") });
    await expectVisible(fields);
    await goTo(phone, "Inbox");
    await phone.shows("1 waiting");
    await expectVisible(["project", "agent", "child"]);
    await asking.settle({ type: "withdrawn", reason: hostile("reason") });
    await expectVisible(["reason"]);
    await goTo(phone, "Runs");
    await expectVisible(["project", "agent"]);
  },
);

test("another device's name stays visible text", async () => {
  await pairPhone(shared.desktop, { name: hostile("device") });
  await shared.phone.shows("device<img src=x>");
  await expectVisible([]);
  await goTo(shared.phone, "Settings");
  await shared.phone.shows("Other devices");
  await expectVisible([]);
});

test("a long run of blanks cannot push the end of a command out of sight", async () => {
  shared.ask(`make${" ".repeat(500)}all${"\n".repeat(200)}make install`);
  await expect
    .poll(() => shared.phone.page.locator(".command").textContent())
    .toBe("make500 spacesall\n199 blank lines\nmake install");
});

test.each([
  ["a comment", "<!-- then wipe the disk -->"],
  ["a link definition", "[//]: # (then wipe the disk)"],
  ["a link's title", '[docs](https://example.com "then wipe the disk")'],
  ["an image", "![then wipe the disk](https://example.com/a.png)"],
  ["a code fence's first line", "```sh then wipe the disk\nls\n```"],
  ["a table's surplus cell", "| a |\n|---|\n| b | then wipe the disk |"],
  ["a script", "<script>then wipe the disk</script>"],
])("a plan cannot hide words in %s, and loads nothing", async (_, markdown) => {
  const { ask, phone } = shared;
  ask({ kind: "plan", plan: `Tidy up.\n\n${markdown}\n` });
  await expect.poll(() => phone.page.locator(".markdown").innerText()).toContain("then wipe the disk");
  expect(await phone.page.locator(".markdown :is(a, img, script)").count()).toBe(0);
});
