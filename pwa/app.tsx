import type { VNode } from "preact";
import { CardScreen } from "./cards/screen.tsx";
import { Icon } from "./parts/icon.tsx";
import { lazy, ReloadNotice } from "./parts/lazy.tsx";
import { Link } from "./parts/link.tsx";
import { type Route, toFragment } from "./route.ts";
import { pairedLinks, storeProblem, waiting } from "./state/desktops.ts";
import { isWide, route } from "./state/navigation.ts";

const Inbox = lazy(async () => (await import("./inbox/inbox.tsx")).Inbox);
const Idle = lazy(async () => (await import("./inbox/idle.tsx")).Idle);
const History = lazy(async () => (await import("./history/history.tsx")).History);
const Runs = lazy(async () => (await import("./runs/runs.tsx")).Runs);
const NoRunOpen = lazy(async () => (await import("./runs/runs.tsx")).NoRunOpen);
const RunScreen = lazy(async () => (await import("./runs/run.tsx")).RunScreen);
const NewTask = lazy(async () => (await import("./runs/new-task.tsx")).NewTask);
const Grants = lazy(async () => (await import("./grants/grants.tsx")).Grants);
const Settings = lazy(async () => (await import("./settings/settings.tsx")).Settings);
const PairScreen = lazy(async () => (await import("./pairing/pair.tsx")).PairScreen);

const tabs = [
  ["inbox", "Inbox"],
  ["runs", "Runs"],
  ["grants", "Grants"],
  ["settings", "Settings"],
] as const;

/** The screens that open from a tab's list. On a phone, their own controls take the place of the tabs. */
const opensFrom: Partial<Record<Route["screen"], Route["screen"]>> = {
  card: "inbox",
  history: "inbox",
  run: "runs",
  newTask: "runs",
};

const tabOf = ({ screen }: Route): Route["screen"] => opensFrom[screen] ?? screen;

function Tabs({ here }: { here: Route }): VNode {
  const current = tabOf(here);
  const count = current === "inbox" ? 0 : waiting.value.length;
  return (
    <nav class="tabs">
      {tabs.map(([screen, name]) => (
        <Link key={screen} to={{ screen }} current={screen === current}>
          <Icon name={screen} />
          {name}
          {screen === "inbox" && count > 0 && <span class="count">{count}</span>}
        </Link>
      ))}
    </nav>
  );
}

function Content({ here }: { here: Route }): VNode {
  switch (here.screen) {
    case "card":
      return <CardScreen link={here.link} number={here.number} />;
    case "inbox":
      return isWide.value ? <Idle /> : <Inbox />;
    case "history":
      return <History />;
    case "runs":
      return isWide.value ? <NoRunOpen /> : <Runs />;
    case "run":
      return <RunScreen key={toFragment(here)} link={here.link} run={here.run} />;
    case "newTask":
      return <NewTask />;
    case "grants":
      return <Grants />;
    case "settings":
      return <Settings />;
    case "pair":
      return <PairScreen />;
  }
}

/** Starts to load a screen's code, and a run's steps, before there is enough to draw it. */
export async function preloadScreen(here: Route): Promise<void> {
  if (here.screen === "inbox") await Inbox.preload();
  if (here.screen !== "run") return;
  const steps = import("./state/steps.ts").then(({ readStoredSteps }) => readStoredSteps(here.link, here.run));
  await Promise.all([RunScreen.preload(), steps]);
}

function StoreProblem(): VNode | null {
  if (!storeProblem.value) return null;
  return (
    <ReloadNotice>
      This device's storage failed ({storeProblem.value}). Free some space, leave private browsing, and reload.
    </ReloadNotice>
  );
}

export function App(): VNode {
  const here: Route = pairedLinks.value.length > 0 ? route.value : { screen: "pair" };
  const hasList = isWide.value && here.screen !== "pair";
  return (
    <>
      {hasList && (
        <aside aria-label={tabOf(here) === "runs" ? "Runs" : "Inbox"}>
          {tabOf(here) === "runs" ? <Runs /> : <Inbox />}
          <Tabs here={here} />
        </aside>
      )}
      <main key={here.screen}>
        <StoreProblem />
        <Content here={here} />
        {!hasList && here.screen !== "pair" && !opensFrom[here.screen] && <Tabs here={here} />}
      </main>
    </>
  );
}
