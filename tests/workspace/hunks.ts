/** Applies a card's hunks to a text strictly: every line must be where, and what, the card says. */
export function applyHunks(before, hunks) {
  const old = before.match(/[^\n]*\n|[^\n]+/g) ?? [];
  const result = [];
  let next = 0;
  for (const { oldStart, newStart, lines } of hunks) {
    while (next < oldStart - 1) result.push(old[next++]);
    if (result.length !== newStart - 1)
      throw new Error(`A hunk says it starts at ${newStart}, not ${result.length + 1}.`);
    for (const [index, line] of lines.entries()) {
      if (line[0] === "\\") continue;
      const text = line.slice(1) + (lines[index + 1]?.[0] === "\\" ? "" : "\n");
      if (line[0] !== "+" && old[next++] !== text)
        throw new Error(`The file has no line ${JSON.stringify(text)} there.`);
      if (line[0] !== "-") result.push(text);
    }
  }
  return result.concat(old.slice(next)).join("");
}
