import "../style/history.css";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { isAutoDenial, type Outcome } from "../../shared/outcome.ts";
import { grouped } from "../../shared/text.ts";
import { lineIsCode } from "../cards/call-body.tsx";
import { RunLink, runTitle } from "../cards/context.tsx";
import { lazy } from "../parts/lazy.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { outcomeStatus } from "../state/status.ts";

const RequestDetails = lazy(async () => (await import("./request.tsx")).RequestDetails);

/** An outcome, and the desktop that it is from. */
export interface HistoryLine {
  link: DeviceLink;
  outcome: Outcome;
}

/** One line, or several auto-denials that came one after another. The newest is first. */
type Row = [HistoryLine, ...HistoryLine[]];

const keyOf = ({ link, outcome }: HistoryLine): string => `${link.id}/${outcome.number}`;

/** The newest first. */
export function toRows(lines: HistoryLine[]): Row[] {
  const rows: Row[] = [];
  for (const line of lines.toSorted((a, b) => b.outcome.at - a.outcome.at || b.outcome.number - a.outcome.number)) {
    const last = rows.at(-1);
    if (last && isAutoDenial(last[0].outcome) && isAutoDenial(line.outcome)) last.push(line);
    else rows.push([line]);
  }
  return rows;
}

// Making a format takes far longer than using one.
let formats: [today: Intl.DateTimeFormat, earlier: Intl.DateTimeFormat] | undefined;

/** "11:20" for today, and "2 Jan, 11:20" before that. */
function timeOf({ at }: Outcome): string {
  const clock = { hour: "numeric", minute: "2-digit" } as const;
  formats ??= [
    new Intl.DateTimeFormat(undefined, clock),
    new Intl.DateTimeFormat(undefined, { ...clock, day: "numeric", month: "short" }),
  ];
  return formats[new Date(at).toDateString() === new Date().toDateString() ? 0 : 1].format(at);
}

function Line({ link, outcome }: HistoryLine): VNode {
  const [isOpen, setOpen] = useState(false);
  const { tone, words, line, detail } = outcomeStatus(link.id, outcome);
  const where = [timeOf(outcome), runTitle(outcome) ?? outcome.agent, outcome.project, link.desktop.name];
  return (
    <li>
      <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary class={`status-line ${tone}`}>
          <span class={lineIsCode(outcome) ? "request mono" : "request"}>{shown(line)}</span>
          <span class="words">{dotted(...words)}</span>
          {detail && <span class={outcome.reason ? "detail reason" : "detail"}>{shown(detail)}</span>}
          <span class="detail">{dotted(...where)}</span>
        </summary>
        {isOpen && (
          <div class="past-request">
            <RequestDetails link={link} number={outcome.number} />
            <RunLink link={link} id={outcome.run} />
          </div>
        )}
      </details>
    </li>
  );
}

function AutoDenials({ row }: { row: Row }): VNode {
  const [isOpen, setOpen] = useState(false);
  const [{ outcome }] = row;
  const projects = new Set(row.map((line) => line.outcome.project));
  return (
    <li>
      <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
        <summary class="status-line bad">
          <span class="request mono">{shown(outcome.line)}</span>
          <span class="words">{grouped(row.length)} auto-denied</span>
          <span class="detail">{dotted(`The last at ${timeOf(outcome)}`, ...projects)}</span>
        </summary>
        {isOpen && <HistoryRows rows={row.map((line) => [line])} />}
      </details>
    </li>
  );
}

export function HistoryRows({ rows }: { rows: Row[] }): VNode {
  return (
    <ul class="inset history">
      {rows.map((row) => {
        // A group of auto-denials grows at its newest end, so its oldest line is the stable key.
        const key = keyOf(row.at(-1) ?? row[0]);
        return row.length > 1 ? <AutoDenials key={key} row={row} /> : <Line key={key} {...row[0]} />;
      })}
    </ul>
  );
}
