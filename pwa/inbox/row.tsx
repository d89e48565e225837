import { useComputed } from "@preact/signals";
import type { VNode } from "preact";
import type { Body, Flag } from "../../shared/card.ts";
import { counted } from "../../shared/text.ts";
import { flagTone, lineIsCode, warningsOf } from "../cards/call-body.tsx";
import { runTitle } from "../cards/context.tsx";
import { agentName } from "../cards/frame.tsx";
import { Link } from "../parts/link.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { since } from "../state/clock.ts";
import { keyOf, linkOf, pairedLinks, type WaitingCard } from "../state/desktops.ts";
import { route } from "../state/navigation.ts";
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

/** A row may show only part of its request, so it has no Allow button. */
export function Row({ entry }: { entry: WaitingCard }): VNode {
  // These are computed signals, so that a change to one card redraws only its own row.
  const desktop = useComputed(() => pairedLinks.value.length > 1 && linkOf(entry.link)?.desktop.name).value;
  const isOpen = useComputed(() => route.value.screen === "card" && keyOf(route.value) === entry.key).value;
  const isRefused = useComputed(() => !!linkOf(entry.link)?.refusals.some(({ card }) => card === entry.number)).value;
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
        <span class={lineIsCode(body) ? "code" : undefined}>{shown(line)}</span>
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
