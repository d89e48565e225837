import type { VNode } from "preact";
import type { Body } from "../../shared/card.ts";
import { counted } from "../../shared/text.ts";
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
    case "turn":
      return body.failure ? undefined : "Finished its turn";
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

/** A row may cut its request short, so it has no Allow. */
export function Row({ entry, desktop, isOpen, isRefused }: Props): VNode {
  const { run, body, line, flags, raisedAt, leavesSandbox } = entry.card;
  const isCall = body.kind === "command" || body.kind === "edit" || body.kind === "tool";
  const note = summary(body);
  const alerts = [
    isRefused && "Your answer was refused",
    body.kind === "turn" && body.failure && "Failed",
    ...flags.map(({ label }) => label),
    leavesSandbox && "Leaves the sandbox",
  ].filter((alert) => typeof alert === "string");
  return (
    <li>
      <Link to={cardRoute(entry)} class="panel row" current={isOpen}>
        <span class="bar">
          <span>
            <strong>{dotted(run.project)}</strong> <span class="label">{dotted(run.branch)}</span>
          </span>
          <span class="label">
            {dotted(desktop ? `${agentName(run)} on ${desktop}` : agentName(run), since(raisedAt))}
          </span>
        </span>
        <span class={isCall ? "code" : undefined}>{shown(line)}</span>
        {note && <span class="label">{shown(note)}</span>}
        {alerts.length > 0 && (
          <span class="pills">
            {alerts.map((alert) => (
              <span class="pill danger">{shown(alert)}</span>
            ))}
          </span>
        )}
      </Link>
    </li>
  );
}
