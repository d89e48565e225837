import "../style/markdown.css";
import type { List, Nodes, Table, TableCell } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { gfmTableFromMarkdown } from "mdast-util-gfm-table";
import { gfmTable } from "micromark-extension-gfm-table";
import type { ComponentChild, VNode } from "preact";
import { useMemo } from "preact/hooks";
import { InBatches } from "./batched.tsx";
import { shown } from "./visible.tsx";

/** Past this, parsing would keep a phone busy for seconds. */
const MAX_LENGTH = 60_000;
const MAX_DEPTH = 20;
/** About how wide a character in a table is, with its share of the margins. */
const CHARACTER_PX = 10;

/** Each of these can hide text, load something or take a backslash out of a path, so they stay as they were typed. */
const disabled = [
  "autolink",
  "characterEscape",
  "characterReference",
  "definition",
  "hardBreakEscape",
  "htmlFlow",
  "htmlText",
  "labelEnd",
  "labelStartImage",
  "labelStartLink",
];

const startOf = (node: Nodes): number => node.position?.start.offset ?? 0;
const endOf = (node: Nodes): number => node.position?.end.offset ?? 0;
const typed = (source: string, node: Nodes): string => source.slice(startOf(node), endOf(node));

/** Chinese and Japanese put no spaces between words. */
const wordEdge = String.raw`[\s|—–\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\u3000-\u303f\uff00-\uffef]`;
const startsWord = new RegExp(`(?:^|${wordEdge})[(["'“‘]*$`, "u");
const endsWord = new RegExp(String.raw`^(?:['’]s)?[.,:;!?…)\]"'”’]*(?:$|${wordEdge})`, "u");

/** Markdown also finds bold in `2**8**2`, `__init__` and a recursive glob. Only stars around whole words count here. */
function isBold(source: string, node: Nodes): boolean {
  const [from, to, text] = [startOf(node), endOf(node), typed(source, node)];
  const isGlob = /^\*\*([/\\*]|\.\w+\s)|[/\\*]\*\*$/.test(text);
  const [before, after] = [source.slice(Math.max(0, from - 20), from), source.slice(to, to + 20)];
  return text.startsWith("**") && !isGlob && startsWord.test(before) && endsWord.test(after);
}

/** Marks an element that a tap quotes, with where it is in the source. */
const span = (from: number, to: number) => ({ "data-from": from, "data-to": to });

function drawList(source: string, list: List, depth: number): VNode {
  const Tag = list.ordered ? "ol" : "ul";
  // A dash or a star before a number or a symbol may be a sign, part of a cron schedule, or a line of a diff.
  const isProse = list.children.every((item) => /^[-*] +(\p{L}|[`["]|\*+\p{L}|\*\*`)/u.test(typed(source, item)));
  const bullet = isProse && !source.startsWith("\n+", endOf(list)) ? "•" : undefined;
  return (
    <Tag>
      {list.children.map((item) => (
        <li>
          <span class="marker">{bullet ?? /\S+/.exec(typed(source, item))?.[0]} </span>
          <div>{item.children.map((child) => draw(source, child, depth + 1))}</div>
        </li>
      ))}
    </Tag>
  );
}

/** Returns nothing where a `|` inside a command was taken for the edge of a cell. */
function drawTable(source: string, { children: rows }: Table, depth: number): VNode | undefined {
  const texts = rows.map((row) => row.children.map((cell) => typed(source, cell).replace(/^\s*\||\|\s*$/g, "")));
  const [headers = []] = texts;
  if (texts.some((row) => row.length !== headers.length || row.some((text) => text.split("`").length % 2 === 0)))
    return;
  // The width in characters that the table needs if no word is to be broken.
  const longestWord = (column: number): number =>
    Math.max(...texts.map((row) => Math.max(...(row[column] ?? "").split(/\s/).map((word) => word.length))));
  const width = headers.reduce((sum, _, column) => sum + longestWord(column) + 1, 0);
  const isStacked =
    rows.length > 1 && width * CHARACTER_PX > (document.querySelector("main .heading")?.clientWidth ?? innerWidth);
  const content = (cell?: TableCell): ComponentChild => cell?.children.map((child) => draw(source, child, depth + 1));
  const [head, ...body] = rows.map((row, index) => {
    const Cell = index === 0 ? "th" : "td";
    return (
      <tr {...span(startOf(row), endOf(row))}>
        {row.children.map((cell, column) => (
          <Cell>
            {isStacked && <small>{content(rows[0]?.children[column])}</small>}
            {content(cell)}
          </Cell>
        ))}
      </tr>
    );
  });
  return (
    <div class="table">
      <table class={isStacked ? "stacked" : undefined}>
        <thead>{head}</thead>
        <tbody>{body}</tbody>
      </table>
    </div>
  );
}

/** Formats a node. Where that could change a path, a command or a number, the node is drawn as it was typed. */
function draw(source: string, node: Nodes, depth: number): ComponentChild {
  const [from, to, text] = [startOf(node), endOf(node), typed(source, node)];
  const children = (): ComponentChild =>
    "children" in node && node.children.map((child) => draw(source, child, depth + 1));
  const asTyped = (): VNode => <pre {...span(from, to)}>{shown(text)}</pre>;
  if (depth > MAX_DEPTH) return shown(text);
  switch (node.type) {
    case "text":
      return shown(node.value);
    case "break":
      return "\n";
    case "emphasis":
      // `*cache*` may be a glob and `_id_` a name, and nothing tells them from italics.
      return [text[0], children(), text[0]];
    case "strong": {
      const marks = text.slice(0, 2);
      return isBold(source, node) ? <strong>{children()}</strong> : [marks, children(), marks];
    }
    case "inlineCode":
      // In name=`command` the backticks are the shell's.
      return <code>{shown(source[from - 1] === "=" ? text : text.replace(/^(`+)( ?)(.*)\2\1$/s, "$3"))}</code>;
    case "paragraph":
      return <p {...span(from, to)}>{children()}</p>;
    case "heading":
      // One level for all, since levels that an agent skipped would break the page's outline.
      return (
        <h2 class={`h${node.depth}`} {...span(from, to)}>
          {children()}
        </h2>
      );
    case "code":
      return (
        <pre {...span(from - (node.position?.start.column ?? 1) + 1, to)}>
          {node.lang && <small>{shown(`${node.lang} ${node.meta ?? ""}`)}</small>}
          <code>{shown(node.value)}</code>
        </pre>
      );
    case "blockquote":
      return /^>[^\s>]/m.test(text) || text.startsWith(">>") ? asTyped() : <blockquote>{children()}</blockquote>;
    case "list":
      return drawList(source, node, depth);
    case "table":
      return drawTable(source, node, depth) ?? asTyped();
    case "thematicBreak":
      return /\s/.test(text.trim()) ? asTyped() : <hr />;
    default:
      return shown(text);
  }
}

/** Returns a function to draw each top-level block. */
function toBlocks(source: string): (() => ComponentChild)[] {
  // The parser skips a byte order mark, which must be drawn like any hidden character.
  if (source.length > MAX_LENGTH || source.startsWith("\ufeff")) {
    return [...source.matchAll(/(.+?)(?:(?<=\S)\n\n(?=\S)|$)/gs)].map(({ 1: text = "", index }) => () => (
      <p {...span(index, index + text.length)}>{shown(text)}</p>
    ));
  }
  const extensions = [gfmTable(), { disable: { null: disabled } }];
  const { children } = fromMarkdown(source, { extensions, mdastExtensions: [gfmTableFromMarkdown()] });
  return children.map((node) => () => draw(source, node, 0));
}

interface Props {
  source: string;
  /** A paragraph, a code block or a table's row was tapped. It gets that block's source, never the formatted text. */
  onQuote?(text: string): void;
}

export function Markdown({ source, onQuote }: Props): VNode {
  const text = useMemo(() => source.replaceAll("\r\n", "\n"), [source]);
  const blocks = useMemo(() => toBlocks(text), [text]);
  const quote = ({ target }: MouseEvent): void => {
    const block = (target as Element).closest<HTMLElement>("[data-from]")?.dataset;
    if (block && getSelection()?.isCollapsed !== false) onQuote?.(text.slice(Number(block.from), Number(block.to)));
  };
  return (
    // biome-ignore lint/a11y: quoting by a tap only saves typing, so a keyboard loses nothing
    <div class="panel markdown" onClick={onQuote && quote}>
      <InBatches items={blocks} size={60} draw={(batch) => batch.map((drawBlock) => drawBlock())} />
    </div>
  );
}

/** The offset in the source of the first block that is in view. */
export function offsetInView(): number {
  const blocks = [...document.querySelectorAll<HTMLElement>(".markdown [data-from]")];
  const top = blocks[0]?.closest(".scroll")?.getBoundingClientRect().top ?? 0;
  return Number(blocks.find((block) => block.getBoundingClientRect().bottom > top)?.dataset.from ?? 0);
}
