import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { limits } from "../../shared/limits.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import type { Outcome } from "../../shared/outcome.ts";
import type { HistorySearch } from "../../shared/query.ts";
import { messageOf } from "../../shared/text.ts";
import { Button } from "../parts/button.tsx";
import { BackLink } from "../parts/link.tsx";
import { Option } from "../parts/option.tsx";
import { Empty, Screen } from "../parts/screen.tsx";
import { TextField } from "../parts/text-field.tsx";
import { shown } from "../parts/visible.tsx";
import { offlineReason } from "../state/connection.ts";
import { pairedLinks } from "../state/desktops.ts";
import { askDesktop } from "../state/sessions.ts";
import { HistoryRows, toRows } from "./lines.tsx";

/** The desktop is searched once typing has paused for this long. */
const TYPING_MS = 250;
const SEARCH_LENGTH = 200;

/** What one desktop has sent for a search. */
interface Fetched {
  /** The newest first. */
  lines: Outcome[];
  isComplete?: boolean;
  isLoading?: boolean;
  problem?: string;
}

/** The same test as the desktop's, for the lines that this device holds. */
function matches({ line, project, title, reason }: Outcome, text = ""): boolean {
  const searched = [line, project, title, reason].join(" ").toLowerCase();
  return text.split(/\s+/).every((word) => searched.includes(word.toLowerCase()));
}

/** Merges the lines stored on this device, which show at once, with the older ones fetched from the desktop. */
function linesOf(link: DeviceLink, fetched: Fetched | undefined, text: string | undefined): Outcome[] {
  // Stored lines that are older than the last fetched page are left out, since lines between them may be missing.
  const oldest = (!fetched?.isComplete && !offlineReason(link) && fetched?.lines.at(-1)?.number) || 0;
  const held = link.history.filter((outcome) => outcome.number >= oldest && matches(outcome, text));
  return [...new Map([...(fetched?.lines ?? []), ...held].map((outcome) => [outcome.number, outcome])).values()];
}

/** It keeps fetched pages in its state, so give it a new `key` for each search. */
function Results({ search }: { search: HistorySearch }): VNode {
  const [fetched, setFetched] = useState<Record<string, Fetched>>({});
  const links = pairedLinks.value;
  const unfinished = links.filter((link) => !offlineReason(link) && !fetched[link.id]?.isComplete);

  const fetchPage = async ({ id }: DeviceLink): Promise<void> => {
    const lines = fetched[id]?.lines ?? [];
    const set = (now: Fetched): void => setFetched((all) => ({ ...all, [id]: now }));
    set({ lines, isLoading: true });
    try {
      const before = lines.at(-1)?.number;
      const { outcomes } = await askDesktop(id, { type: "history", search: { ...search, before } });
      set({ lines: [...lines, ...outcomes], isComplete: outcomes.length < limits.historyPage });
    } catch (error) {
      set({ lines, problem: messageOf(error) });
    }
  };
  const unasked = unfinished.filter(({ id }) => !fetched[id]);
  useEffect(() => {
    const timer = setTimeout(() => unasked.forEach(fetchPage), search.text ? TYPING_MS : 0);
    return () => clearTimeout(timer);
  }, [unasked.map(({ id }) => id).join()]);

  const rows = toRows(
    links.flatMap((link) => linesOf(link, fetched[link.id], search.text).map((outcome) => ({ link, outcome }))),
  );
  const isLoading = unfinished.some(({ id }) => fetched[id]?.isLoading ?? !fetched[id]);
  const problems = links.flatMap((link) => {
    const problem = !fetched[link.id]?.isComplete && (offlineReason(link) ?? fetched[link.id]?.problem);
    return problem ? [`${problem} Older requests from ${link.desktop.name} may be missing.`] : [];
  });
  return (
    <>
      {problems.map((problem) => (
        <p class="hint caution">{shown(problem)}</p>
      ))}
      {rows.length > 0 && <HistoryRows rows={rows} />}
      {rows.length === 0 && !isLoading && (
        <Empty title={search.text ? "Nothing matches" : "No history yet"}>
          {search.text
            ? "The search looks for all your words in the request, its reason, its run and its project."
            : "Each request is listed here once it has been answered."}
        </Empty>
      )}
      {unfinished.length > 0 && (
        <Button disabled={isLoading} onPress={() => unfinished.forEach(fetchPage)}>
          {isLoading ? "Loading…" : "Show older"}
        </Button>
      )}
    </>
  );
}

export function History(): VNode {
  const [typed, setTyped] = useState("");
  const [automatic, setAutomatic] = useState(false);
  const search = { text: typed.trim().slice(0, SEARCH_LENGTH), automatic };
  return (
    <Screen title="History" above={<BackLink to="inbox" />}>
      <TextField
        label="Search"
        type="code"
        placeholder="Command, reason, run or project"
        value={typed}
        onChange={setTyped}
      />
      <Option label="Include calls that did not ask" checked={automatic} onChange={setAutomatic} />
      <Results key={JSON.stringify(search)} search={search} />
    </Screen>
  );
}
