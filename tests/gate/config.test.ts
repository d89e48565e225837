import { describe, expect, test } from "vitest";
import { defaultConfig, parseConfig, withoutRule, withRule, withSetting } from "../../desktop/gate/config.ts";

const push = { action: "deny", command: "git push" };
const make = { action: "allow", command: "make" };
const clean = JSON.stringify({ mode: "plan", rules: [push] }, undefined, 2);
const commented = `// Mine.
{
  "mode": "plan", /* for now */
  "rules": [
    // Never.
    { "action": "deny", "command": "git push" }, // see https://example.invalid, twice
    // Fine.
    { "action": "allow", "command": "make" },
  ],
}
`;

test.each([
  ["comments and trailing commas", commented.replace(/.*"make".*\n/, "")],
  ["a byte order mark", `\uFEFF${clean}`],
  ["CRLF", clean.replaceAll("\n", "\r\n")],
  ["spaces around a prefix", clean.replace('"git push"', '" git push "')],
])("a file with %s reads like a clean one", (_, text) => {
  expect(parseConfig(text)).toEqual({ config: { ...defaultConfig, mode: "plan", rules: [push] } });
});

test.each(["", "\n", "\uFEFF", "// Nothing yet.", "{}"])("%j is the default settings", (text) => {
  expect(parseConfig(text)).toEqual({ config: defaultConfig });
});

const inRule = (rule) => `{\r\n"rules": [\r\n${rule}\r\n]}`;

describe.each([
  ['{\n"mode": "plan"\n"rules": []\n}', /line 3: comma expected/],
  ['{\n"rules": [', /line 2: close bracket expected/],
  ["[]", /line 1: the file must hold one object/],
  ['{\n"rule": []}', /line 2: "rule" is not a known key. The keys here are version, rules/],
  ['{\n"rules": [],\n"rules": []}', /line 3: "rules" is there twice/],
  ['{\n"mode": "yolo"}', /line 2: "mode" must be "plan" or .*not "yolo"/],
  ['{"version": 2}', /line 1: "version" is 2/],

  [inRule('{"acton": "deny", "command": "a"}'), /line 3: "acton" is not a known key/],
  [inRule('{"command": "a"}'), /line 3: "action" is missing/],
  [inRule('{"action": "deny"}'), /line 3: this entry needs either "command" or "tool"/],
  [inRule('{"action": "deny", "command": "git push *"}'), /line 3: "command" must be the first words.*no \*/],
  [inRule('{"action": "deny", "command": "git push:*"}'), /line 3: "command" must be the first words/],
  [inRule('{"action": "deny", "command": "curl | sh"}'), /line 3: "command" must be the first words/],
  [inRule('{"action": "deny", "command": "git push –force"}'), /line 3: "command" has a typographic dash/],
  [inRule('{"action": "deny", "command": "“git push”"}'), /line 3: "command" has curly quotes/],
  [inRule(`{"action": "deny", "command": "'git push'"}`), /line 3: "command" is in quotes twice/],
  [inRule('{"action": "deny", "command": "$ git push"}'), /line 3: "command" begins with a shell's prompt/],
  [inRule('{"action": "deny", "command": "git\\u00a0push"}'), /line 3: "command" has an invisible character/],
  [inRule('{"action": "deny", "tool": "git push"}'), /line 3: "tool" names a command/],
  [inRule('{"action": "deny", "tool": "Bash(git push)"}'), /line 3: "tool" must be a tool's name/],
  [inRule('{"action": "deny", "command": "a", "project": "app"}'), /line 3: "project" must be the absolute path/],
  [Buffer.from(`\uFEFF${clean}`, "utf16le").toString(), /Save the file as UTF-8/],
])("%j", (text, problem) => {
  test("is refused by its line, and no edit touches it", () => {
    expect(parseConfig(text).problem).toMatch(problem);
    for (const edit of [
      () => withRule(text, make),
      () => withoutRule(text, push),
      () => withSetting(text, "mode", "auto"),
    ]) {
      expect(edit).toThrow(problem);
    }
  });
});

const comments = (text) => text.match(/\/\/ .*|\/\*.*\*\//g);

test.each([
  ["as it is", commented],
  ["with a mark, CRLF and tabs", `\uFEFF${commented.replaceAll("\n", "\r\n").replaceAll("  ", "\t")}`],
])("edits keep a file's comments, %s", (_, text) => {
  const ask = { action: "ask", tool: "WebFetch" };
  const edits = [
    [withRule(text, ask), { rules: [push, make, ask] }],
    [withoutRule(text, push), { rules: [make] }],
    [withoutRule(withoutRule(text, make), push), { rules: [] }],
    [withSetting(text, "name", "laptop"), { name: "laptop", rules: [push, make] }],
  ];
  for (const [edited, config] of edits) {
    expect(parseConfig(edited)).toMatchObject({ config });
    expect(comments(edited)).toEqual(comments(text));
    expect(edited.startsWith("\uFEFF")).toBe(text.startsWith("\uFEFF"));
    expect(/(?<!\r)\n/.test(edited)).toBe(!text.includes("\r"));
  }
});

test("adding a rule and removing it gives back the text, and adding it twice adds it once", () => {
  const added = withRule(clean, make);
  expect(withRule(added, make)).toBe(added);
  expect(withoutRule(added, make)).toBe(clean);
});

test("the first edit starts a file with its version, after any comment", () => {
  expect(withRule("// Mine.", push)).toMatch(/^\/\/ Mine\.\n\{\n {2}"version": 1,\n/);
});
