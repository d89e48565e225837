import type { VNode } from "preact";
import type { ChangedFile, Commit } from "../../shared/changes.ts";
import { counted } from "../../shared/text.ts";
import { InBatches } from "../parts/batched.tsx";
import { shown } from "../parts/visible.tsx";
import { FileRow, LineCounts } from "./diff.tsx";

const statusNames = { added: "New", changed: "", deleted: "Deleted", renamed: "Renamed", conflicted: "Conflict" };

function ChangedFileRow({ file, diff }: { file: ChangedFile; diff?: VNode }): VNode {
  const { path, from, status, added, removed, binary, credentials } = file;
  const words = [statusNames[status], credentials && "credentials", binary && "binary"].filter(Boolean).join(" · ");
  const end = (
    <>
      {words && <span class={credentials || status === "conflicted" ? "pill danger" : "label"}>{words}</span>}
      {!credentials && (added || removed) ? <LineCounts added={added} removed={removed} /> : null}
    </>
  );
  return (
    <FileRow path={path} notes={[from && `From ${from}`]} end={end}>
      {credentials || binary ? undefined : diff}
    </FileRow>
  );
}

interface Props {
  files: ChangedFile[];
  /** How many more there are than are listed. */
  more?: number;
  /** What a tap on a file opens. */
  diffOf(file: ChangedFile): VNode | undefined;
}

/** The rows of a `.file` panel, for files as git lists them. */
export function ChangedFiles({ files, more, diffOf }: Props): VNode {
  const draw = (file: ChangedFile): VNode => <ChangedFileRow key={file.path} file={file} diff={diffOf(file)} />;
  return (
    <>
      <InBatches items={files} size={100} draw={(batch) => batch.map(draw)} />
      {more ? <p class="file-name label">and {counted(more, "more file")}</p> : null}
    </>
  );
}

export function Commits({ commits, more }: { commits: Commit[]; more?: number }): VNode {
  return (
    <ul class="stack commits">
      {commits.map(({ hash, subject }) => (
        <li key={hash}>
          <code>{hash.slice(0, 7)}</code> <bdi>{shown(subject)}</bdi>
        </li>
      ))}
      {more ? <li class="label">and {counted(more, "more commit")}</li> : null}
    </ul>
  );
}
