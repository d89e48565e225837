import type { ComponentChild, ComponentChildren, VNode } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { FileDiff, Hunk } from "../../shared/card.ts";
import { grouped } from "../../shared/text.ts";
import { InBatches } from "../parts/batched.tsx";
import { Button } from "../parts/button.tsx";
import { shown } from "../parts/visible.tsx";

const BATCH = 60;

export interface DiffLine {
  /** The first character of a unified diff's line, or "@" for the gap between two hunks. */
  sign: string;
  number?: number;
  text: string;
  /** The line that this one replaces, or that replaces it. */
  counterpart?: string;
}

function toLines(hunks: Hunk[]): DiffLine[] {
  const all: DiffLine[] = [];
  for (const { oldStart, newStart, lines } of hunks) {
    if (all.length > 0) all.push({ sign: "@", text: "⋯" });
    let [before, after] = [oldStart, newStart];
    let removed: DiffLine[] = [];
    let paired = 0;
    for (const raw of lines) {
      const line: DiffLine = { sign: raw.charAt(0), text: raw.slice(1) };
      all.push(line);
      if (line.sign === "\\") continue;
      line.number = line.sign === "-" ? before : after;
      if (line.sign !== "+") before++;
      if (line.sign !== "-") after++;
      if (line.sign === " " || (line.sign === "-" && paired > 0)) [removed, paired] = [[], 0];
      if (line.sign === "-") removed.push(line);
      const counterpart = line.sign === "+" && removed[paired++];
      if (counterpart) [counterpart.counterpart, line.counterpart] = [line.text, counterpart.text];
    }
  }
  return all;
}

const wordsOf = (line: string): string[] => line.match(/\w+|\s+|./gsu) ?? [];

/** Highlights the words that differ from the paired line's, where the two lines are mostly alike. */
function highlightChange(text: string, counterpart: string | undefined): ComponentChild {
  if (counterpart === undefined || text.length > 400 || counterpart.length > 400) return shown(text);
  const [words, others] = [wordsOf(text), wordsOf(counterpart)];
  const most = Math.min(words.length, others.length);
  let [start, end] = [0, 0];
  while (start < most && words[start] === others[start]) start++;
  while (end < most - start && words.at(-1 - end) === others.at(-1 - end)) end++;
  const part = (from: number, to?: number): ComponentChild => shown(words.slice(from, to).join(""));
  if ((start + end) * 2 < most) return shown(text);
  return [part(0, start), <b>{part(start, words.length - end)}</b>, part(words.length - end)];
}

function drawLine({ sign, number, text, counterpart }: DiffLine, index: number): VNode {
  if (number === undefined) return <div class="aside">{shown(text)}</div>;
  const Tag = sign === "+" ? "ins" : sign === "-" ? "del" : "div";
  // A line that ends in a carriage return is ordinary on Windows, so its mark is faint.
  const ending = text.endsWith("\r") && <span class="ending">␍</span>;
  const content = highlightChange(text.replace(/\r$/, ""), counterpart?.replace(/\r$/, ""));
  return (
    <Tag data-index={index} data-gutter={`${number} ${sign === "-" ? "−" : sign}`}>
      {content}
      {ending}
    </Tag>
  );
}

export function Diff({ hunks, onLine }: { hunks: Hunk[]; onLine?(line: DiffLine): void }): VNode {
  const lines = useMemo(() => toLines(hunks), [hunks]);
  const digits = String(lines.findLast(({ number }) => number)?.number ?? 0).length;
  const onClick = ({ target }: MouseEvent): void => {
    const line = lines[Number((target as Element).closest<HTMLElement>("[data-index]")?.dataset.index)];
    if (line && getSelection()?.isCollapsed !== false) onLine?.(line);
  };
  const draw = (batch: DiffLine[], start: number): VNode => (
    <div class={start > 0 ? "later" : undefined}>{batch.map((line, index) => drawLine(line, start + index))}</div>
  );
  return (
    // biome-ignore lint/a11y: quoting by a tap only saves typing, so a keyboard loses nothing
    <div class="diff mono" data-digits={digits} onClick={onLine && onClick}>
      <InBatches items={lines} size={BATCH} draw={draw} />
    </div>
  );
}

export function LineCounts({ added = 0, removed = 0 }: { added?: number; removed?: number }): VNode {
  return (
    <span class="line-counts">
      <ins>+{grouped(added)}</ins> <del>−{grouped(removed)}</del>
    </span>
  );
}

interface FileRowProps {
  path: string;
  /** Shown under the path. */
  notes: (string | undefined)[];
  /** Shown at the row's end. */
  end: ComponentChildren;
  startsOpen?: boolean;
  /** They are drawn only while the row is open. With none, the row does not open. */
  children?: ComponentChildren;
}

/** A file's name stays at the top of the screen while its diff scrolls, and a tap on the name folds it. */
export function FileRow({ path, notes, end, startsOpen = false, children }: FileRowProps): VNode {
  const [isOpen, setOpen] = useState(startsOpen);
  const name = (
    <>
      <span class="stack">
        <strong class="mono">{shown(path)}</strong>
        {notes.map((note) => note && <span class="label">{shown(note)}</span>)}
      </span>
      <span class="file-end">{end}</span>
    </>
  );
  const onToggle = ({ currentTarget: details }: { currentTarget: HTMLDetailsElement }): void => {
    setOpen(details.open);
    if (!details.open) details.scrollIntoView({ block: "nearest" });
  };
  if (!children) return <div class="file-name">{name}</div>;
  return (
    <details open={isOpen} onToggle={onToggle}>
      <summary class="file-name">{name}</summary>
      {isOpen && children}
    </details>
  );
}

/** Up to this many lines, an edit of several files is shown unfolded. */
const UNFOLDED_LINES = 40;

const linesOf = (file: FileDiff): string[] => file.hunks.flatMap((hunk) => hunk.lines);

function EditedFile({ file, startsOpen }: { file: FileDiff; startsOpen: boolean }): VNode {
  const lines = linesOf(file);
  const count = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  const notes = [
    { added: "New file", changed: undefined, deleted: "Deletes this file" }[file.status],
    file.movedTo && `Moves to ${file.movedTo}`,
    file.via && `Reached through the link ${file.via}`,
  ];
  const end = lines.length > 0 && <LineCounts added={count("+")} removed={count("-")} />;
  return (
    <FileRow path={file.path} notes={notes} end={end} startsOpen={startsOpen}>
      {file.detail && <p class={lines.length > 0 ? "label prose" : "code"}>{shown(file.detail)}</p>}
      {lines.length > 0 && <Diff hunks={file.hunks} />}
    </FileRow>
  );
}

export function EditedFiles({ files }: { files: FileDiff[] }): VNode {
  const isShort = useMemo(() => files.length === 1 || files.flatMap(linesOf).length <= UNFOLDED_LINES, [files]);
  const [isOpen, setOpen] = useState(isShort);
  return (
    <div class="panel file">
      {!isShort && (
        <Button look="quiet" onPress={() => setOpen(!isOpen)}>
          {isOpen ? "Collapse all" : "Expand all"}
        </Button>
      )}
      <InBatches
        key={isOpen}
        items={files}
        size={isOpen ? 4 : 20}
        draw={(batch) => batch.map((file) => <EditedFile file={file} startsOpen={isOpen} />)}
      />
    </div>
  );
}
