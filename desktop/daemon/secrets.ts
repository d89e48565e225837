import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintSourceCode } from "@secretlint/types";

export const MASK = "[masked]";

/** One rule reads key files from the disk, and the other lets a comment in the text turn the rest off. */
const SKIPPED_RULES = ["@secretlint/secretlint-rule-gcp", "@secretlint/secretlint-rule-filter-comments"];

const SECRET_NAME = String.raw`[\w.-]{0,40}(?:token|secret(?:[_-]?key(?:[_-]?base)?)?|passw(?:or)?d|api[_-]?key|access[_-]?key|private[_-]?key)`;

/** Shapes that secretlint has no rule for. The part to mask is the last group, or the whole match. */
const moreShapes = [
  /\b(?:Bearer|Authorization["']?\s?[:=]\s?["']?(?:Basic|Token))\s+([\w.~+/=-]{8,})/dgi,
  /\beyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*/dg,
  /\b(?:(?:sk|rk)_(?:live|test)_|sk-|glpat-|hf_|AIza|ya29\.|gh[pousr]_|github_pat_|pypi-|dop_v1_)(?=[\w-]{0,200}\d)[\w-]{20,}/dg,
  /:\/\/[^\s:/@]{0,100}:([^\s/@$]{3,200})@/dg,
  /\s(?:-u|--user)[ =]?["']?[^\s:"']{1,100}:(?!\d+\b)([^\s"'$]{4,})/dg,
  // A value counts only if it is quoted or has a digit, so that code such as `token = readToken()` stays readable.
  new RegExp(
    String.raw`\b${SECRET_NAME}["']?[ \t]{0,20}[:=][ \t]{0,20}(?:["']([^\s"'$]{8,})["']|((?=[^\s"'(&]{0,200}\d)[\w.~+/=@!#%^*-]{8,}))`,
    "dgi",
  ),
  new RegExp(String.raw`--${SECRET_NAME}[ =]["']?([^\s"'$-][^\s"']{5,})`, "dgi"),
  // A variable in capitals is no code, so any value counts.
  /\b[A-Z_]{0,40}(?:TOKEN|SECRET|PASSWORD|PASSWD|_PWD|API_KEY|SECRET_KEY)=([^\s"'$`(]{6,})/dg,
  /\b(?:mysql\w{0,5}|mariadb)\s[^\n|;&]{0,200}?(?<=\s)-p["']?([^\s"'$]{4,})/dg,
  // Output may be cut in the middle of a key, so either end of the block is enough.
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----([\s\S]*?)(?:-----END|$)/dg,
  /^((?:[\w+/=]{1,80}\r?\n)+)-----END [A-Z ]{0,20}PRIVATE KEY/dg,
];

type Range = readonly [number, number];

let found: Range[] = [];

// secretlint's own runner is asynchronous and keeps a performance mark for every text, so its rules are run directly.
const context = {
  sharedOptions: {},
  createTranslator: () => () => ({ message: "", messageId: "", data: undefined }),
  report: ({ range }: { range: Range }) => found.push(range),
  ignore: () => {},
} as unknown as SecretLintRuleContext;
const scanners = rules
  .filter(({ meta }) => !SKIPPED_RULES.includes(meta.id))
  .map((rule) => rule.create(context, { enableIDScanRule: true }));

/** A shorter answer would be found in every other word. */
const SHORTEST_ANSWER = 4;
/** No known shape fits in less. Most strings in a record are short keywords, and need no scan. */
const SHORTEST_SHAPE = 8;

/** `answers` are the secret answers that a run was given. */
function secretRanges(content: string, answers: readonly string[]): Range[] {
  found = [];
  for (const answer of answers.filter(({ length }) => length >= SHORTEST_ANSWER)) {
    for (let at = content.indexOf(answer); at >= 0; at = content.indexOf(answer, at + 1))
      found.push([at, at + answer.length]);
  }
  if (content.length >= SHORTEST_SHAPE) {
    for (const scanner of scanners) scanner.file?.({ content, filePath: "", ext: "" } as SecretLintSourceCode);
    // `matchAll` copies its pattern, which costs more than searching a line does.
    for (const shape of moreShapes.filter((each) => content.search(each) >= 0)) {
      for (const { indices = [] } of content.matchAll(shape)) found.push(indices.findLast(Boolean) as Range);
    }
  }
  return found.sort(([a], [b]) => a - b);
}

/** The text with every known shape of token, key or password masked. */
export function maskSecrets(text: string, answers: readonly string[] = []): string {
  let masked = "";
  let done = 0;
  for (const [start, end] of secretRanges(text, answers)) {
    if (start >= done) masked += text.slice(done, start) + MASK;
    done = Math.max(done, end);
  }
  return masked + text.slice(done);
}

/** Masks each string in a JSON value. */
export function maskValue<T>(value: T, answers?: readonly string[]): T {
  return JSON.parse(
    JSON.stringify(value, (_key, part) => (typeof part === "string" ? maskSecrets(part, answers) : part)),
  );
}

/** Whether any string in a JSON value holds a secret. A list of words counts as the line that they make. */
export function hasSecret(value: unknown, answers: readonly string[] = []): boolean {
  if (typeof value === "string") return secretRanges(value, answers).length > 0;
  if (Array.isArray(value) && value.every((part) => typeof part === "string"))
    return hasSecret(value.join(" "), answers);
  return typeof value === "object" && value !== null && Object.values(value).some((part) => hasSecret(part, answers));
}
