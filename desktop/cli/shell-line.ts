/** In a program's place, a shell would read these as its own syntax. */
const syntax = /=|^(case|coproc|do|done|elif|else|esac|fi|for|function|if|in|select|then|time|until|while)$/;

/** The line that a POSIX shell would read as exactly these words. To zsh, `=name` is the path of a program. */
export function shellLine(words: string[]): string {
  const isPlain = (word: string, at: number): boolean =>
    /^[\p{L}\p{N}_@%+=:,./-]+$/u.test(word) && !(at === 0 && syntax.test(word)) && !word.startsWith("=");
  return words.map((word, at) => (isPlain(word, at) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}
