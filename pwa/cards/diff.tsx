import type { ComponentChild, VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { FileDiff, Hunk } from "../../shared/card.ts";
import { InBatches } from "../parts/batched.tsx";
import { shown } from "../parts/visible.tsx";

const BATCH = 60;

interface Line {
  /** The first character of a unified diff's line, or "@" for the gap between two hunks. */
  sign: string;
  number?: number;
  text: string;
  /** The line that this one replaces, or that replaces it. */
  twin?: string;
}

function toLines(hunks: Hunk[]): Line[] {
  const all: Line[] = [];
  for (const { oldStart, newStart, lines } of hunks) {
    if (all.length > 0) all.push({ sign: "@", text: "⋯" });
    let [before, after] = [oldStart, newStart];
    let removed: Line[] = [];
    let paired = 0;
    for (const raw of lines) {
      const line: Line = { sign: raw.charAt(0), text: raw.slice(1) };
      all.push(line);
      if (line.sign === "\\") continue;
      line.number = line.sign === "-" ? before : after;
      if (line.sign !== "+") before++;
      if (line.sign !== "-") after++;
      if (line.sign === " " || (line.sign === "-" && paired > 0)) [removed, paired] = [[], 0];
      if (line.sign === "-") removed.push(line);
      const twin = line.sign === "+" && removed[paired++];
      if (twin) [twin.twin, line.twin] = [line.text, twin.text];
    }
  }
  return all;
}

const wordsOf = (line: string): string[] => line.match(/\w+|\s+|./gsu) ?? [];

/** Sets off the words that differ from the twin's, where the two lines are mostly alike. */
function withChangeSetOff(text: string, twin: string | undefined): ComponentChild {
  if (twin === undefined || text.length > 400 || twin.length > 400) return shown(text);
  const [words, others] = [wordsOf(text), wordsOf(twin)];
  const most = Math.min(words.length, others.length);
  let [start, end] = [0, 0];
  while (start < most && words[start] === others[start]) start++;
  while (end < most - start && words.at(-1 - end) === others.at(-1 - end)) end++;
  const part = (from: number, to?: number): ComponentChild => shown(words.slice(from, to).join(""));
  if ((start + end) * 2 < most) return shown(text);
  return [part(0, start), <b>{part(start, words.length - end)}</b>, part(words.length - end)];
}

function drawLine({ sign, number, text, twin }: Line): VNode {
  if (number === undefined) return <div class="aside">{shown(text)}</div>;
  const Tag = sign === "+" ? "ins" : sign === "-" ? "del" : "div";
  // A line that ends in a carriage return is ordinary on Windows, so its mark is a quiet one.
  const ending = text.endsWith("\r") && <span class="ending">␍</span>;
  const content = withChangeSetOff(text.replace(/\r$/, ""), twin?.replace(/\r$/, ""));
  return (
    <Tag data-gutter={`${number} ${sign === "-" ? "−" : sign}`}>
      {content}
      {ending}
    </Tag>
  );
}

export function Diff({ hunks }: { hunks: Hunk[] }): VNode {
  const lines = useMemo(() => toLines(hunks), [hunks]);
  const digits = String(lines.findLast(({ number }) => number)?.number ?? 0).length;
  return (
    <div class="diff mono" data-digits={digits}>
      <InBatches
        items={lines}
        size={BATCH}
        draw={(batch, start) => <div class={start > 0 ? "later" : undefined}>{batch.map(drawLine)}</div>}
      />
    </div>
  );
}

export function FileChange({ file }: { file: FileDiff }): VNode {
  const lines = file.hunks.flatMap((hunk) => hunk.lines);
  const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  const status = { added: "New file", changed: undefined, deleted: "Deletes this file" }[file.status];
  const notes = [
    status,
    file.movedTo && `Moves to ${file.movedTo}`,
    file.via && `Reached through the link ${file.via}`,
  ];
  return (
    <div class="panel file">
      <div class="stack">
        <div class="bar">
          <h2 class="mono">{shown(file.path)}</h2>
          {lines.length > 0 && (
            <span class="tally">
              <ins>+{count("+")}</ins> <del>−{count("-")}</del>
            </span>
          )}
        </div>
        {notes.map((note) => note && <p class="label">{shown(note)}</p>)}
        {file.detail && <p class={lines.length > 0 ? "label prose" : "code"}>{shown(file.detail)}</p>}
      </div>
      {lines.length > 0 && <Diff hunks={file.hunks} />}
    </div>
  );
}
