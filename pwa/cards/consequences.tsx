import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ChangedFile, Consequence } from "../../shared/changes.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { counted } from "../../shared/text.ts";
import { Button } from "../parts/button.tsx";
import { lazy } from "../parts/lazy.tsx";
import { shown } from "../parts/visible.tsx";
import { ChangedFiles, Commits } from "./changed-files.tsx";

const FetchedDiff = lazy(async () => (await import("../changes/file-diff.tsx")).FetchedDiff);

/** A longer list of files is cut short until a tap, so that it does not push the rest of the card far away. */
const UNFOLDED_FILES = 8;

interface Props {
  link: DeviceLink;
  run: string;
  consequence: Consequence;
}

/** One thing that a command would do: the files or commits that it takes or loses, or the script that it runs. */
export function ConsequencePanel({ link, run, consequence }: Props): VNode {
  const { title, loses, detail, files = [], moreFiles, commits = [], moreCommits, script, uncommitted } = consequence;
  const [listed, setListed] = useState(() =>
    files.length > UNFOLDED_FILES + 1
      ? files.filter((file, index) => index < UNFOLDED_FILES || file.credentials)
      : files,
  );
  const folded = files.length - listed.length;
  const diffOf = ({ path, scope }: ChangedFile): VNode | undefined =>
    scope && <FetchedDiff link={link} run={run} scope={scope} path={path} />;
  return (
    <div class={loses ? "panel file loses" : "panel file"}>
      <div class="stack consequence">
        <h2>{shown(title)}</h2>
        {detail && <p class={uncommitted ? "label prose caution" : "label prose"}>{shown(detail)}</p>}
        {commits.length > 0 && <Commits commits={commits} more={moreCommits} />}
        {script && <pre class="code">{shown(script)}</pre>}
      </div>
      <ChangedFiles files={listed} more={folded > 0 ? 0 : moreFiles} diffOf={diffOf} />
      {folded > 0 && (
        <Button look="quiet" onPress={() => setListed(files)}>
          Show {counted(folded, "more file")}
        </Button>
      )}
    </div>
  );
}
