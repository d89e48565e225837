import { micromark } from "micromark";
import { gfmTable, gfmTableHtml } from "micromark-extension-gfm-table";
import { type ComponentChild, h, type VNode } from "preact";
import { useMemo } from "preact/hooks";
import { InBatches } from "./batched.tsx";
import { shown } from "./visible.tsx";

/** Past this, parsing would keep a phone busy for seconds. */
const MAX_LENGTH = 60_000;

/** Each of these can hide text or load something. Left as they were typed, a link shows its whole address. */
const leftAsTyped = [
  "autolink",
  "characterReference",
  "definition",
  "htmlFlow",
  "htmlText",
  "labelEnd",
  "labelStartImage",
  "labelStartLink",
];

/** A text without all that Markdown may use as syntax. */
const substance = (text: string): string => text.replace(/[\p{P}\p{S}\d \t\n]/gu, "");

/** Gives nothing where the formatted text would say less than its source, as a table with surplus cells does. */
function parse(source: string): Node[] | undefined {
  if (source.length > MAX_LENGTH) return undefined;
  const extensions = [gfmTable(), { disable: { null: leftAsTyped } }];
  const html = micromark(source, { extensions, htmlExtensions: [gfmTableHtml()] });
  const { body } = new DOMParser().parseFromString(html, "text/html");
  for (const code of body.querySelectorAll("pre > code[class]")) {
    const language = document.createElement("small");
    language.append(code.className.replace("language-", ""));
    code.before(language);
  }
  return substance(body.textContent) === substance(source) ? [...body.childNodes] : undefined;
}

function draw(node: Node): ComponentChild {
  if (!(node instanceof Element)) return shown(node.textContent ?? "");
  const children = [...node.childNodes].map(draw);
  // Levels that an agent skipped must not break the page's outline.
  if (/^h\d$/.test(node.localName)) return <h2 class={node.localName}>{children}</h2>;
  return h(node.localName, node instanceof HTMLOListElement ? { start: node.start } : null, children);
}

interface Props {
  source: string;
  /** A paragraph was tapped. */
  onQuote?(text: string): void;
}

export function Markdown({ source, onQuote }: Props): VNode {
  // Windows line ends, and the selector that only colours an emoji, hide nothing and would litter prose with marks.
  const tidy = useMemo(() => source.replace(/\r(?=\n)|(?<=\p{Extended_Pictographic})\ufe0f/gu, ""), [source]);
  const nodes = useMemo(() => parse(tidy), [tidy]);
  const paragraphs = useMemo(() => (nodes ? [] : tidy.split(/(?<=\S\n\n)(?=\S)/)), [nodes, tidy]);
  const quote = ({ target }: MouseEvent): void => {
    const text = (target as Element).closest("p, li, h2, pre, tr")?.textContent.trim();
    if (text && getSelection()?.isCollapsed !== false) onQuote?.(text);
  };
  return (
    // biome-ignore lint/a11y: quoting by a tap only saves typing, so a keyboard loses nothing
    <div class="panel markdown" onClick={onQuote && quote}>
      {nodes ? (
        <InBatches items={nodes} size={60} draw={(batch) => batch.map(draw)} />
      ) : (
        <InBatches
          items={paragraphs}
          size={30}
          draw={(batch) => batch.map((text) => <p class="prose">{shown(text.replace(/\n\n$/, ""))}</p>)}
        />
      )}
    </div>
  );
}
