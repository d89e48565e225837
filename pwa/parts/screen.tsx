import type { ComponentChildren, VNode } from "preact";

interface Props {
  title: string;
  lead?: ComponentChildren;
  /** Shown above the title. */
  crest?: ComponentChildren;
  children: ComponentChildren;
}

/** A screen that is a title over a list. */
export function Screen({ title, lead, crest, children }: Props): VNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it
    <div class="scroll" tabIndex={0}>
      {crest}
      <header class="heading top">
        <h1>{title}</h1>
        {lead && <p class="label">{lead}</p>}
      </header>
      {children}
    </div>
  );
}

export function Empty({ title, children }: Pick<Props, "title" | "children">): VNode {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}
