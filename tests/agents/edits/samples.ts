import fc from "fast-check";

const lines = [
  "# tidy up first",
  "exit 1",
  "",
  "    return total;",
  "\tindented with a tab",
  "  trailing space  ",
  "say “hello there” twice",
  "it’s ‘single’",
  "plain \"double\" and 'single'",
  "price = '$5'",
  "café 😀",
  "a \\n that is not a line break",
  "caf\\u00e9 escaped",
];

const insertions = [
  "",
  "",
  "changed",
  "$& and $1 and $$ and $` and $'",
  "two\nlines",
  "ends a line\n",
  "a \"quote\" that's ('nested')",
  "space after  \nand here ",
  "crlf\r\ninside",
  "\n",
  "    deeper\n        still",
  "naïve \\u00e9 \\n",
];

const file = fc
  .record({
    lines: fc.shuffledSubarray(lines, { minLength: 3, maxLength: 9 }),
    endings: fc.constantFrom(["\n"], ["\n"], ["\r\n"], ["\r\n", "\n", "\n"], ["\r\n", "\r\n", "\n"]),
    mark: fc.constantFrom("", "", "", "\uFEFF"),
    isEnded: fc.constantFrom(true, true, false),
    isIndented: fc.constantFrom(false, false, true),
  })
  .map(({ lines: picked, endings, mark, isEnded, isIndented }) => {
    const own = picked.map((line) => (isIndented && line ? `    ${line}` : line));
    const text = own.map((line, index) => line + endings[index % endings.length]).join("");
    return { lines: own, before: mark + (isEnded ? text : text.replace(/\r?\n$/, "")) };
  });

/** How a model may misquote the text that it wants replaced. */
const quotings = [
  (text) => text,
  (text) => text,
  (text) => text.replace(/[“”]/g, '"').replace(/[‘’]/g, "'"),
  (text) => text.replace(/[“”]/g, '"').replace(/[‘’]/g, "'"),
  (text) => text.replace(/^[ \t]+/gm, ""),
  (text) => text.replace("\\u00e9", "é").replace("é 😀", "\\u00e9 😀"),
];

const sample = fc
  .record({
    file,
    kind: fc.constantFrom("replace", "replace", "replace", "replace", "replaceAll", "write", "create"),
    at: fc.nat(8),
    length: fc.constantFrom(1, 1, 2, 3),
    isFromMidLine: fc.boolean(),
    quote: fc.constantFrom(...quotings),
    fresh: fc.constantFrom(...insertions),
  })
  .map(({ file: { lines: own, before }, kind, at, length, isFromMidLine, quote, fresh }) => {
    const oldLines = own
      .slice(at % own.length)
      .slice(0, length)
      .map(quote);
    const whole = oldLines.join("\n");
    const old =
      kind === "replaceAll" ? ["t", " ", "e\n", '"'][at % 4] : isFromMidLine ? whole.replace(/^\s*\S+/, "") : whole;
    const content = `${at % 3 ? "" : "\uFEFF"}${own[0]}\n${fresh}`;
    return { kind, before: kind === "create" ? undefined : before, old: old || "exit", oldLines, fresh, content };
  });

const replacing = (before, old, fresh) => ({
  kind: "replace",
  before,
  old,
  oldLines: [before.split(/\r?\n/)[0]],
  fresh,
});

/** Edits whose result is known to differ from a plain replacement in some agent. */
const known = [
  replacing("# tidy up first\nexit 1\n", " first", ""),
  replacing("say “hello” now\n", '"hello"', '"bye", it\'s late'),
  replacing("a\r\nb\r\nc\n", "a\nb", "a\nx"),
  replacing("\uFEFFfirst\nsecond\n", "first", "$&$&"),
  {
    ...replacing("it’s\n# tidy up first\ncaf\\u00e9 escaped", " escaped", "$& and $1 and $$ and $` and $'"),
    oldLines: ["caf\\u00e9 escaped"],
  },
  replacing("    only\n", "only", "one\n    two"),
];

/** Seeded files and edits. EDIT_SEED and EDIT_COUNT try others. */
export function editSamples() {
  const [seed, numRuns] = [Number(process.env.EDIT_SEED ?? 11), Number(process.env.EDIT_COUNT ?? 15)];
  return [...known, ...fc.sample(sample, { seed, numRuns })];
}
