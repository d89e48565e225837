import type { VNode } from "preact";
import type { Quiet } from "../../shared/device.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { Button } from "../parts/button.tsx";
import { Option } from "../parts/option.tsx";
import { Notice } from "../parts/panel.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { now } from "../state/clock.ts";
import { offlineReason } from "../state/connection.ts";
import { pairedLinks, reportStoreProblem } from "../state/desktops.ts";
import { isMuted, isQuietPending, quietOf, setMuted, setQuiet } from "../state/outbox.ts";

const HOUR_MS = 60 * 60_000;
const MORNING_HOUR = 8;

function nextMorning(): number {
  const morning = new Date();
  if (morning.getHours() >= MORNING_HOUR) morning.setDate(morning.getDate() + 1);
  return morning.setHours(MORNING_HOUR, 0, 0, 0);
}

/** Each desktop decides by itself what to push, so each is told. */
function setQuietEverywhere(change: Partial<Quiet>): void {
  for (const { id } of pairedLinks.value) setQuiet(id, change).catch(reportStoreProblem);
}

/** Shown for as long as a snooze lasts, in the inbox too, so that silence is not taken for nothing waiting. */
export function Snoozed(): VNode | null {
  const until = Math.max(...pairedLinks.value.map((link) => quietOf(link).until ?? 0));
  if (until <= now()) return null;
  return (
    <Notice title={`Snoozed until ${new Date(until).toLocaleTimeString(undefined, { timeStyle: "short" })}`}>
      <p class="label">Cards still wait in the inbox.</p>
      <Button onPress={() => setQuietEverywhere({ until: undefined })}>End snooze</Button>
    </Notice>
  );
}

function MutedRuns({ link }: { link: DeviceLink }): VNode {
  return (
    <>
      {link.runs
        .filter(({ id }) => isMuted(link, id))
        .map(({ id, title, project }) => (
          <div key={id} class="panel">
            <h3>{dotted(title)}</h3>
            <p class="label">{dotted("Muted", project, link.desktop.name)}</p>
            <Button onPress={() => setMuted(link.id, id, false).catch(reportStoreProblem)}>Unmute</Button>
          </div>
        ))}
    </>
  );
}

export function QuietSettings(): VNode {
  const links = pairedLinks.value;
  const unconfirmed = links.filter((link) => isQuietPending(link) && offlineReason(link));
  return (
    <>
      <h2 class="section">Quiet</h2>
      <Snoozed />
      <fieldset class="panel" aria-labelledby="snooze">
        <h3 id="snooze">Snooze all notifications</h3>
        <div class="buttons">
          <Button onPress={() => setQuietEverywhere({ until: Date.now() + HOUR_MS })}>For an hour</Button>
          <Button onPress={() => setQuietEverywhere({ until: nextMorning() })}>Until morning</Button>
        </div>
      </fieldset>
      <Option
        label="Only what blocks an agent"
        description="No notification for a run that has finished or failed."
        checked={links.every((link) => quietOf(link).onlyBlocking)}
        onChange={(onlyBlocking) => setQuietEverywhere({ onlyBlocking })}
      />
      {links.map((link) => (
        <MutedRuns key={link.id} link={link} />
      ))}
      <p class="hint">To mute one run, open it and tap More.</p>
      {unconfirmed.map((link) => (
        <p key={link.id} class="hint caution">
          {shown(`${offlineReason(link)} These settings apply to ${link.desktop.name} once it is reachable again.`)}
        </p>
      ))}
    </>
  );
}
