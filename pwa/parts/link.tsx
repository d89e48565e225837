import type { ComponentChildren, VNode } from "preact";
import { type Route, toFragment } from "../route.ts";
import { visit } from "../state/open-card.ts";
import { Icon } from "./icon.tsx";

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

export function BackLink({ to, position }: { to: "inbox" | "runs"; position?: string }): VNode {
  return (
    <Link to={{ screen: to }} class="back">
      <Icon name="back" />
      {to === "inbox" ? "Inbox" : "Runs"}
      {position && ` · ${position}`}
    </Link>
  );
}
