import type { ComponentChildren, VNode } from "preact";
import { type Route, toFragment } from "../route.ts";
import { visit } from "../state/open-card.ts";

interface Props {
  to: Route;
  class?: string;
  current?: boolean;
  children: ComponentChildren;
}

export function Link({ to, current, ...props }: Props): VNode {
  const follow = (event: MouseEvent): void => {
    if (event.metaKey || event.ctrlKey) return;
    event.preventDefault();
    visit(to);
  };
  return <a {...props} href={toFragment(to)} aria-current={current ? "page" : undefined} onClick={follow} />;
}
