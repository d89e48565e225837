/** Private-use characters stand for unquoted wildcards, so that a quoted `*` in the same word stays plain text. */
export const ANY_RUN = "\uE000";
export const ANY_ONE = "\uE001";

const MAX_CHOICES = 64;

export function hasWildcard(pattern: string): boolean {
  return pattern.includes(ANY_RUN) || pattern.includes(ANY_ONE);
}

/** A pattern from one of our tables, where `*` is always a wildcard. */
export function markWildcards(text: string): string {
  return text.replaceAll("*", ANY_RUN);
}

/** A glob that a program expands itself, as one pattern for each choice in its first braces. They fit at least as much. */
export function wildcardsIn(glob: string): string[] {
  const [, start = "", choices = "", end = ""] = glob.match(/^([^{]*)\{([^{}]*)\}(.*)/s) ?? ["", glob];
  return choices.split(",", MAX_CHOICES).map((choice) => {
    const widened = (start + choice + end).replace(/\{[^{}]*\}/g, "*").replace(/\?|\[[^[\]]*\]/g, ANY_ONE);
    return markWildcards(widened).replaceAll("\\", "");
  });
}

/** A regular expression would backtrack without bound on a pattern such as `*a*a*a*a*b`. This goes back one star. */
export function matchesWildcard(pattern: string, text: string): boolean {
  let inPattern = 0;
  let inText = 0;
  let star = -1;
  let resume = 0;
  while (inText < text.length) {
    const wanted = pattern[inPattern];
    if (wanted === ANY_RUN) {
      star = inPattern++;
      resume = inText;
    } else if (wanted === ANY_ONE || wanted === text[inText]) {
      inPattern++;
      inText++;
    } else if (star < 0) {
      return false;
    } else {
      inPattern = star + 1;
      inText = ++resume;
    }
  }
  while (pattern[inPattern] === ANY_RUN) inPattern++;
  return inPattern === pattern.length;
}
