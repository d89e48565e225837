import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { goTo, sharedPair } from "./paired.ts";
import { tablePlan } from "./requests.ts";

const shared = sharedPair();

function askPlan(plan, more) {
  const run = shared.desktop.run({ control: { type: "attached", mode: "plan" } });
  return shared.ask({ kind: "plan", plan, ...more }, run);
}

const onScreen = (selector = ".markdown") => shared.phone.page.locator(selector).allInnerTexts();

const name = fc.constantFrom("src", "cache", "a", "init", "test", "v2", "my_file", "7");
const segment = fc.oneof(
  fc.constantFrom("*", "**", ".b", "..", "~", "*.ts", "[id]", "&amp;", "<name>"),
  fc
    .tuple(fc.constantFrom("", "_", "__", "*"), name, fc.constantFrom("", "_", "__", "*", "__.py", "_*.go"))
    .map((parts) => parts.join("")),
);
const path = fc
  .tuple(fc.array(segment, { minLength: 2, maxLength: 4 }), fc.constantFrom("/", "\\"))
  .map(([segments, separator]) => segments.join(separator));
const number = fc
  .tuple(fc.array(fc.nat(1000), { minLength: 2, maxLength: 4 }), fc.constantFrom("*", "**", "_", " * ", "."))
  .map(([numbers, operator]) => numbers.join(operator));
const command = fc
  .tuple(fc.constantFrom("rm -rf", "find . -name", "cp", "x=`date` ls"), fc.oneof(path, segment), path)
  .map((words) => words.join(" "));
const literals = fc.array(fc.oneof(path, number, command, fc.constantFrom("__init__", "__main__.py", "**kwargs")), {
  minLength: 1,
  maxLength: 3,
});

/** Each puts a sentence into a plan, and gives what else must be on the screen with it. */
const settings = [
  (text) => [`Then ${text}.`],
  (text) => [`${text} is next`],
  (text) => [`### Then ${text}`],
  (text) => [`- **First** ${text}\n  - *then* rest`],
  (text) => [`> Mind ${text}`],
  (text, step) => [`${step}. Do ${text}\n${step + 4}. Rest`, `${step}.`, `${step + 4}.`],
  (text) => [`| what | how |\n|---|---|\n| this | ${text} |`],
];

test("seeded plan text keeps every path, command and number on the screen", async () => {
  const block = fc.record({ literals, setting: fc.constantFrom(...settings), step: fc.nat(90) });
  const blocks = fc.sample(block, { seed: 7, numRuns: 700 }).map(({ literals, setting, step }) => {
    const [source, ...more] = setting(literals.join(" and "), step);
    return { source, wanted: [...literals, ...more] };
  });
  askPlan(`${blocks.map(({ source }) => source).join("\n\nNEXT\n\n")}\n\nEND`);
  await shared.phone.shows(/^END$/);
  expect(await shared.phone.page.locator(".markdown strong").count()).toBeGreaterThan(50);
  const drawn = (await onScreen())[0].split("NEXT");
  const changed = blocks.filter(({ wanted }, index) => wanted.some((text) => !drawn[index].includes(text)));
  expect(changed.map(({ source }) => source)).toEqual([]);
});

test("lines that only look like Markdown keep their signs", async () => {
  const lines = [
    ">= 5 retries",
    "* * * * *",
    "make all \\\nmake install",
    "| a | b |\n|---|---|\n| `ps | wc` |",
    "| a | b |\n|---|---|\n| ps | wc | less |",
    "LIKE '_a_'",
    "from _id to type_ only",
  ];
  askPlan(`${[...lines, "- old\n+ new", "007) go"].join("\n\nAnd\n\n")}\n\nEND`);
  await shared.phone.shows(/^END$/);
  const [drawn] = await onScreen();
  for (const line of lines) expect(drawn).toContain(line);
  expect(await onScreen(".marker")).toEqual(["-", "+", "007)"]);
});

test("bold loses its stars, and what looks like italics keeps them, since it may be a glob or a name", async () => {
  const plan = "**Note:** delete the *cache* folders and the _id_ column. See **src/a.ts**, and **`b`**'s *own copy*.";
  askPlan(plan);
  await expect.poll(onScreen).toEqual([plan.replace(/\*\*|`/g, "")]);
  expect(await onScreen(".markdown strong")).toEqual(["Note:", "src/a.ts", "b"]);
});

test("a tap quotes one block as it was typed, line by line", async () => {
  const { phone } = shared;
  askPlan(tablePlan);
  for (const text of ["one at a time", "npm run migrate", "keep __init__.py"]) {
    await phone.page.locator(".markdown").getByText(text).click();
  }
  await phone.page.locator(".markdown ol .marker").first().click();
  expect(await phone.page.getByLabel("Feedback").inputValue()).toBe(
    `> one at a time\n\n>   \`\`\`sh\n>   npm run migrate\n>   npm test\n>   \`\`\`\n\n> ${tablePlan.split("\n")[2]}\n\n`,
  );
});

test("a table breaks no word on a phone", async () => {
  askPlan(tablePlan);
  await shared.phone.shows("Rollback");
  const broken = await shared.phone.page.$$eval(".markdown table", (tables) =>
    tables.flatMap((table) => {
      const words = [];
      const texts = document.createTreeWalker(table, NodeFilter.SHOW_TEXT);
      while (texts.nextNode()) {
        for (const { 0: word, index } of texts.currentNode.data.matchAll(/\w+/g)) {
          const range = new Range();
          range.setStart(texts.currentNode, index);
          range.setEnd(texts.currentNode, index + word.length);
          if (range.getClientRects().length > 1 || range.getBoundingClientRect().right > 390) words.push(word);
        }
      }
      return words;
    }),
  );
  expect(broken).toEqual([]);
});

test("after Edit and Back, the edited plan is shown and approved, with its line endings", async () => {
  const { phone } = shared;
  const asking = askPlan("# Title\r\n\r\nKeep this.\r\nDrop this.\nLast\r\n");
  await phone.tap("Edit");
  await phone.page.getByLabel("Plan").fill("# Title\n\nKeep this.\nAdd **this**.\nLast\n");
  await phone.tap("Back");
  await phone.shows("Approve sends your edited plan");
  expect(await onScreen()).toEqual(["Keep this.\nAdd this.\nLast"]);
  await phone.tap("Approve");
  const plan = "# Title\r\n\r\nKeep this.\r\nAdd **this**.\r\nLast\r\n";
  expect(await asking.resume()).toMatchObject({ plan, edited: true });
});

test("edits survive a card that is replaced, and can be discarded", async () => {
  const { phone, sandbox } = shared;
  const path = join(sandbox.project, "plan.md");
  writeFileSync(path, "First plan.");
  const asking = askPlan("First plan.", { path });
  await phone.tap("Edit");
  await phone.page.getByLabel("Plan").fill("My plan.");
  writeFileSync(path, "Second plan.");
  await phone.tap("Approve");
  await phone.shows("You edited an earlier version");
  await goTo(phone, "Inbox");
  await phone.page.reload();
  await expect.poll(onScreen).toEqual(["My plan."]);
  await phone.tap("Discard edits");
  await phone.shows("This brings back");
  await phone.tap("Discard edits");
  await expect.poll(onScreen).toEqual(["Second plan."]);
  await phone.tap("Approve");
  expect(await asking.resume()).toMatchObject({ plan: "Second plan." });
});

test("Edit opens where the reader was", async () => {
  const { phone } = shared;
  const plan = `# Title\n\n${Array.from({ length: 100 }, (_, index) => `Step ${index} of the plan.`).join("\n\n")}`;
  askPlan(plan);
  await phone.page.getByText("Step 50 of").evaluate((paragraph) => paragraph.scrollIntoView());
  await phone.tap("Edit");
  const { caret, share } = await phone.page
    .getByLabel("Plan")
    .evaluate((area) => ({ caret: area.selectionStart, share: area.scrollTop / area.scrollHeight }));
  expect(caret).toBe(plan.indexOf("Step 50"));
  expect(share).toBeCloseTo(0.5, 1);
});
