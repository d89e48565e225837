import "../style/changes.css";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Changes } from "../../shared/changes.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import type { RunView } from "../../shared/run.ts";
import { counted } from "../../shared/text.ts";
import { ChangedFiles, Commits } from "../cards/changed-files.tsx";
import { LineCounts } from "../cards/diff.tsx";
import { QueryStatus } from "../parts/query-status.tsx";
import { Empty } from "../parts/screen.tsx";
import { shown } from "../parts/visible.tsx";
import { useQuery } from "../state/query.ts";
import { FetchedDiff } from "./file-diff.tsx";

/** While a run works, its changes are listed again no more often than this. */
const REFRESH_MS = 5000;
const UNFOLDED_COMMITS = 3;

const scopeNames = { uncommitted: "Not committed", branch: "This branch" } as const;
type Scope = keyof typeof scopeNames;

interface Props {
  link: DeviceLink;
  run: RunView;
  /** Receives a tapped line as a quotation, with its file and number. Without it, lines cannot be tapped. */
  onQuote?(text: string): void;
}

function BranchCommits({ commits = [], moreCommits = 0, base }: Changes): VNode | null {
  if (commits.length === 0) return null;
  return (
    <details class="panel branch-commits" open={commits.length <= UNFOLDED_COMMITS}>
      <summary>{shown(`${counted(commits.length + moreCommits, "commit")} since it left ${base}`)}</summary>
      <Commits commits={commits} more={moreCommits} />
    </details>
  );
}

function NoFiles({ scope, changes: { problem, base, commits } }: { scope: Scope; changes: Changes }): VNode {
  if (problem) return <Empty title="Changes cannot be listed">{shown(problem)}</Empty>;
  if (scope === "uncommitted") return <Empty title="Nothing to commit">No file differs from the last commit.</Empty>;
  return commits?.length ? (
    <Empty title="No changed files">Taken together, these commits change nothing.</Empty>
  ) : (
    <Empty title="No commits on this branch">{shown(`It has nothing that is not already on ${base}.`)}</Empty>
  );
}

/** What git says has changed in a run's workspace: the body of its Changes tab. */
export function RunChanges({ link, run, onQuote }: Props): VNode {
  const [scope, setScope] = useState<Scope>("uncommitted");
  const version = JSON.stringify([run.changes, run.state, Math.floor(run.at / REFRESH_MS)]);
  const state = useQuery(link, { type: "changes", run: run.id, scope }, version);
  const changes = state.reply;
  const files = changes?.files ?? [];
  const isShared = link.runs.some(
    (other) => other.id !== run.id && other.turn > 0 && other.project === run.project && other.branch === run.branch,
  );
  const total = (lines: "added" | "removed"): number => files.reduce((sum, file) => sum + (file[lines] ?? 0), 0);
  return (
    <>
      <div class="bar scopes">
        {(Object.keys(scopeNames) as Scope[]).map((name) => (
          <button key={name} type="button" aria-pressed={name === scope} onClick={() => setScope(name)}>
            <span class="pill">{scopeNames[name]}</span>
          </button>
        ))}
        {files.length > 0 && <LineCounts added={total("added")} removed={total("removed")} />}
      </div>
      <QueryStatus state={state} what="The list" />
      {changes && <BranchCommits {...changes} />}
      {changes && files.length === 0 && <NoFiles scope={scope} changes={changes} />}
      {files.length > 0 && (
        <div key={scope} class="panel file">
          <ChangedFiles
            files={files}
            more={changes?.moreFiles}
            diffOf={({ path }) => (
              <FetchedDiff link={link} run={run.id} scope={scope} path={path} version={changes} onQuote={onQuote} />
            )}
          />
        </div>
      )}
      {files.length > 0 && isShared && (
        <p class="hint">Another run is on this branch, so some changes may be from it.</p>
      )}
    </>
  );
}
