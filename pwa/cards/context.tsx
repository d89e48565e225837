import type { VNode } from "preact";
import type { Card } from "../../shared/card.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import type { CallState } from "../../shared/step.ts";
import { Link } from "../parts/link.tsx";
import { Prose } from "../parts/panel.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { ago } from "../state/clock.ts";

// What a card says of the run that raised it.

/** A program that only asks once, such as `sayso run`, has no title of its own. */
export const runTitle = ({ title, agent }: { title?: string; agent?: string }): string | undefined =>
  title === agent ? undefined : title;

/** A run's title, which leads to the run while its desktop lists it. */
export function RunLink({ link, id, title }: { link: DeviceLink; id: string; title?: string }): VNode | null {
  const listed = [...link.runs, ...link.endedRuns].find((run) => run.id === id);
  if (!listed) return title ? <p>{dotted(title)}</p> : null;
  return (
    <Link to={{ screen: "run", link: link.id, run: id }} class="run-link">
      {dotted(listed.title)}
    </Link>
  );
}

const callStates: Record<CallState, string> = {
  succeeded: "Succeeded",
  failed: "Failed",
  running: "Was still running",
  denied: "Denied",
  stopped: "Stopped",
  unknown: "Result unknown",
};

/** The agent's last words, and how its last command ended. */
export function JustBefore({ card: { before, says } }: { card: Card }): VNode | null {
  const { words: said, command } = before ?? {};
  // The card may quote the same words already.
  const words = said && says?.includes(said.replace(/^…|…$/g, "").trim()) ? undefined : said;
  if (!words && !command) return null;
  const result = command?.exit ? `Exit ${command.exit}` : command && callStates[command.state];
  return (
    <div class="panel before">
      <h2 class="label">{words ? "Just before, the agent said" : "Just before"}</h2>
      <Prose text={words} />
      {command && (
        <p class="label">
          <code>{shown(command.line)}</code>
          {" · "}
          <strong class={command.exit ? "failed" : command.state}>{result}</strong> · {ago(command.at)}
        </p>
      )}
    </div>
  );
}
