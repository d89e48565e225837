import type { VNode } from "preact";
import type { Card } from "../../shared/card.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import type { RunView } from "../../shared/run.ts";
import type { CallState } from "../../shared/step.ts";
import { Link } from "../parts/link.tsx";
import { Prose } from "../parts/panel.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { ago } from "../state/clock.ts";

/** A program that only asks once, such as `sayso run`, has no title of its own. */
export const runTitle = ({ title, agent }: { title?: string; agent?: string }): string | undefined =>
  title === agent ? undefined : title;

export const findRun = (link: DeviceLink, id: string | undefined): RunView | undefined =>
  [...link.runs, ...link.endedRuns].find((run) => run.id === id);

/** A run's title, as a link if the run is still listed. */
export function RunLink({ link, id, title }: { link: DeviceLink; id: string; title?: string }): VNode | null {
  const listed = findRun(link, id);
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
export function JustBefore({ card: { before, says, body } }: { card: Card }): VNode | null {
  const { words: said, command } = before ?? {};
  const alreadyShown = `${says ?? ""}\n${body.kind === "plan" ? body.plan : ""}`;
  const words = said && alreadyShown.includes(said.replace(/^…|…$/g, "").trim()) ? undefined : said;
  if (!words && !command) return null;
  const result =
    command?.exit && command.state !== "stopped" ? `Exit ${command.exit}` : command && callStates[command.state];
  return (
    <div class="panel before">
      <h2 class="label">{words ? "Just before, the agent said" : "The agent's last command"}</h2>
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
