import type { VNode } from "preact";
import type { Body, Flag } from "../../shared/card.ts";
import { counted } from "../../shared/text.ts";
import { flagTone, isCall, warningsOf } from "../cards/call-body.tsx";
import { runTitle } from "../cards/context.tsx";
import { agentName } from "../cards/frame.tsx";
import { Link } from "../parts/link.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { since } from "../state/clock.ts";
import type { WaitingCard } from "../state/desktops.ts";
import { cardRoute } from "../state/open-card.ts";

function summary(body: Body): string | undefined {
  switch (body.kind) {
    case "command":
    case "tool":
      return undefined;
    case "edit":
      return `Changes ${counted(body.files.length, "file")}`;
    case "plan":
      return body.changes ? "A revised plan to review" : "A plan to review";
    case "question":
      return counted(body.questions.length, "question");
    case "form":
      return `A form from ${body.server}`;
    case "link":
      return `A page to open for ${body.server}`;
    case "notice":
      return "Needs you at the desk";
  }
}

interface Props {
  entry: WaitingCard;
  /** The desktop's name, where there are several. */
  desktop?: string;
  isOpen: boolean;
  isRefused: boolean;
}

/** A row may show only part of its request, so it has no Allow button. */
export function Row({ entry, desktop, isOpen, isRefused }: Props): VNode {
  const { run, body, line, raisedAt, leavesSandbox } = entry.card;
  const note = summary(body);
  const title = runTitle(run);
  const alerts: Pick<Flag, "label" | "colour">[] = [
    ...(isRefused ? [{ label: "Your answer was refused" }] : []),
    ...warningsOf(entry.card),
    ...(leavesSandbox ? [{ label: "Leaves the sandbox", colour: "amber" as const }] : []),
  ];
  return (
    <li>
      <Link to={cardRoute(entry)} class="panel row" current={isOpen}>
        <span class="row-title">
          <strong>{dotted(title ?? run.project)}</strong>
          <span class="label">{since(raisedAt)}</span>
        </span>
        <span class={isCall(body) ? "code" : undefined}>{shown(line)}</span>
        <span class="label">
          {dotted(note, title && run.project, run.branch, desktop ? `${agentName(run)} on ${desktop}` : agentName(run))}
        </span>
        {alerts.length > 0 && (
          <span class="pills">
            {alerts.map((alert) => (
              <span class={`pill ${flagTone(alert)}`}>{shown(alert.label)}</span>
            ))}
          </span>
        )}
      </Link>
    </li>
  );
}
