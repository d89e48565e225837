// Markdown reads the stars and underscores of `build/*/cache/*`, `__init__.py` and `5*60*1000` as emphasis, and drops
// them. Agents often write such things outside backticks, so the marks go only where they are clearly formatting.

const unspaced = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u3000-\u303f\uff00-\uffef`;
const startsWord = new RegExp(String.raw`(?:^|[\s|—–${unspaced}])[(["'“‘]*[*_]*$`, "u");
const endsWord = new RegExp(String.raw`^[*_]*(?:['’]s)?[.,:;!?…)\]"'”’]*(?:$|[\s|—–${unspaced}])`, "u");

const word = String.raw`[\p{L}\p{N}][\p{L}\p{N}'’-]*`;
const isOneWord = new RegExp(`^${word}$`, "u");
const startsAndEndsWithWords = new RegExp(
  String.raw`^[*(“]*(?=${word}[.,:;!?)”]*(?:\s|\**$)|\x60)(?:.*\s)?[(“]*(?:${word}|\S*\x60)[.,:;!?)”*]*$`,
  "su",
);

/** An option, a program that takes patterns, or a word that introduces one, earlier in the same sentence. */
const expectsPattern =
  /(?:(?:^|\s)--?[a-z]|\b(?:rm|ls|cp|mv|cat|du|tar|zip|chmod|chown|find|grep|rg|git|echo|globs?|patterns?|match\w*|named|LIKE)\s)(?:[^.!?`]|[.!?]\S)*$|["'][*_]*$/;

/**
 * Says what the marks around `source.slice(from, to)` are. For `either`, the text is styled and its marks stay in view.
 * `marks` is the opening run: one or two stars or underscores.
 */
export function readEmphasis(source: string, from: number, to: number, marks: string): "emphasis" | "text" | "either" {
  const before = source.slice(Math.max(source.lastIndexOf("\n", from) + 1, from - 200), from);
  const inside = source.slice(from + marks.length, to - marks.length);
  if (!startsWord.test(before) || !endsWord.test(source.slice(to, to + 20))) return "text";
  if (marks === "**") return /^([/\\]|\.\w+\s)|[/\\]\**$/.test(inside) ? "either" : "emphasis";
  if (marks === "__") return /\s/.test(inside) ? "either" : "text";
  if (!startsAndEndsWithWords.test(inside)) return "either";
  // `_id and type_` may be two names, and `rm *cache*` takes a pattern.
  return (marks === "_" && !isOneWord.test(inside)) || expectsPattern.test(before) ? "either" : "emphasis";
}
