import type { ComponentChildren, VNode } from "preact";
import { Scroll } from "./panel.tsx";

interface Props {
  title: string;
  lead?: ComponentChildren;
  above?: ComponentChildren;
  /** A link beside the title. */
  action?: ComponentChildren;
  children: ComponentChildren;
}

/** A screen that is a title over a list. */
export function Screen({ title, lead, above, action, children }: Props): VNode {
  return (
    <Scroll>
      {above}
      <header class="heading top">
        <div class="bar">
          <h1>{title}</h1>
          {action}
        </div>
        {lead && <p class="label">{lead}</p>}
      </header>
      {children}
    </Scroll>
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
