import "../style/runs.css";
import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import type { RunView } from "../../shared/run.ts";
import { grouped } from "../../shared/text.ts";
import { findRun } from "../cards/context.tsx";
import { lazy } from "../parts/lazy.tsx";
import { BackLink } from "../parts/link.tsx";
import { Scroll } from "../parts/panel.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { connectionOf, offlineReason } from "../state/connection.ts";
import { linkOf } from "../state/desktops.ts";
import { go } from "../state/navigation.ts";
import { previousCard } from "../state/open-card.ts";
import { isMuted } from "../state/outbox.ts";
import { markRead } from "../state/read-marks.ts";
import { stepsOf, watchRun } from "../state/steps.ts";
import { Activity } from "./activity.tsx";
import { addToDraft, draftKey, moveDraft } from "./drafts.ts";
import { RunFooter } from "./footer.tsx";
import { More } from "./more.tsx";
import { mayGive } from "./orders.tsx";
import { agentOn, type RunProps, runRoute, StatePill, Tests } from "./status.tsx";

const RunChanges = lazy(async () => (await import("../changes/changes.tsx")).RunChanges);

const tabs = ["Activity", "Changes"] as const;
type Tab = (typeof tabs)[number];

function Heading({ link, run }: RunProps): VNode {
  const title = useRef<HTMLHeadingElement>(null);
  // A screen reader starts at the title.
  useEffect(() => title.current?.focus(), []);
  const usage = stepsOf(link.id, run.id).value?.usage;
  const offline = run.state !== "ended" && offlineReason(link);
  return (
    <header class="run-head stack">
      <div class="bar">
        <BackLink to="runs" />
        <span class={run.nearestMode === "bypassPermissions" ? "pill danger" : "pill"}>Mode: {shown(run.mode)}</span>
        <More link={link} run={run} />
      </div>
      <h1 ref={title} tabIndex={-1} class="clamp">
        {shown(run.title)}
      </h1>
      <p class="label">{dotted(run.project, run.branch, agentOn(link, run.agent))}</p>
      <p class="run-facts">
        <StatePill link={link} run={run} />
        <Tests tests={run.tests} />
        {run.context !== undefined && <span>context {Math.round(run.context)}%</span>}
        {usage && <span>{shown(usage)}</span>}
        {isMuted(link, run.id) && <span>Muted</span>}
      </p>
      {offline && (
        <p class="label caution" role="status">
          {shown(offline)} This may be out of date.
        </p>
      )}
    </header>
  );
}

function Tabs({ run, tab, onPick }: { run: RunView; tab: Tab; onPick(tab: Tab): void }): VNode {
  const onKeyDown = ({ key, currentTarget }: KeyboardEvent): void => {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    const other = (currentTarget as Element).querySelector<HTMLElement>("[aria-selected=false]");
    other?.focus();
    other?.click();
  };
  return (
    <div class="run-tabs" role="tablist" onKeyDown={onKeyDown}>
      {tabs.map((name) => (
        <button key={name} type="button" role="tab" aria-selected={name === tab} onClick={() => onPick(name)}>
          {name}
          {name === "Changes" && !!run.changes?.files && <span aria-hidden="true"> {grouped(run.changes.files)}</span>}
        </button>
      ))}
    </div>
  );
}

/** If the open run is replaced, as by Fresh context, this opens the new run and moves the draft there. */
function useSuccessor({ link, run }: RunProps): void {
  const wasReplaced = useRef(run.continuedAs !== undefined).current;
  const next = findRun(link, run.continuedAs)?.id;
  useEffect(() => {
    if (wasReplaced || !next) return;
    moveDraft(draftKey(link.id, run.id), draftKey(link.id, next));
    go(runRoute(link, next));
  }, [next]);
}

function useMarkRead({ link, run }: RunProps): void {
  useEffect(() => {
    const mark = (): unknown => document.hidden || markRead(link, run);
    mark();
    document.addEventListener("visibilitychange", mark);
    return () => document.removeEventListener("visibilitychange", mark);
  }, [run.state, run.since, run.turn]);
}

function OpenRun(props: RunProps): VNode {
  const { link, run } = props;
  const [tab, setTab] = useState<Tab>("Activity");
  useSuccessor(props);
  useMarkRead(props);
  const quote = (text: string): void => addToDraft(draftKey(link.id, run.id), text);
  const showSent = (): void => {
    setTab("Activity");
    // The last card's "Resumed" would be misleading under a run that has just been stopped.
    previousCard.value = undefined;
  };
  return (
    <div class="run-screen">
      <Heading {...props} />
      <Tabs run={run} tab={tab} onPick={setTab} />
      <div class="run-panel" role="tabpanel" aria-label={tab}>
        {tab === "Activity" ? (
          <Activity {...props} />
        ) : (
          <Scroll>
            <RunChanges {...props} onQuote={mayGive(props, "message") ? quote : undefined} />
          </Scroll>
        )}
      </div>
      <RunFooter {...props} onSent={showSent} />
    </div>
  );
}

function MissingRun({ link }: { link: DeviceLink | undefined }): VNode {
  const isConnecting = link && connectionOf(link.id) === "connecting";
  const why = !link
    ? "This device is no longer paired with that desktop."
    : (offlineReason(link) ?? `${link.desktop.name} no longer has this run. Runs are kept for 7 days after they end.`);
  return (
    <div class="scroll">
      <header class="heading">
        <BackLink to="runs" />
        <h1>{isConnecting ? "Connecting…" : "Not on this device"}</h1>
        {!isConnecting && <p class="label">{shown(why)}</p>}
      </header>
    </div>
  );
}

export function RunScreen(ids: { link: string; run: string }): VNode {
  const link = linkOf(ids.link);
  const run = link?.status === "paired" ? findRun(link, ids.run) : undefined;
  // Before the first paint, so that reading the stored steps starts at once.
  useLayoutEffect(() => watchRun(ids.link, ids.run), []);
  return link && run ? <OpenRun link={link} run={run} /> : <MissingRun link={link} />;
}
