import type { VNode } from "preact";
import type { ChangesScope } from "../../shared/changes.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { oneLine } from "../../shared/text.ts";
import { Diff, type DiffLine } from "../cards/diff.tsx";
import { QueryStatus } from "../parts/query-status.tsx";
import { shown } from "../parts/visible.tsx";
import { useQuery } from "../state/query.ts";

const QUOTED_LENGTH = 400;

interface Props {
  link: DeviceLink;
  run: string;
  scope: ChangesScope;
  path: string;
  /** The diff is fetched again when this changes. */
  version?: unknown;
  onQuote?(text: string): void;
}

/** A quotation is sent as the person's own words, so hidden characters in it are spelled out. */
function quotation(path: string, { sign, number, text }: DiffLine): string {
  const place = `${oneLine(path, QUOTED_LENGTH)}:${number}${sign === "-" ? " (removed)" : ""}`;
  return `> ${place}\n> ${oneLine(text, QUOTED_LENGTH)}\n\n`;
}

/** The diff of one changed file, fetched from the desktop. */
export function FetchedDiff({ link, run, scope, path, version, onQuote }: Props): VNode {
  const state = useQuery(link, { type: "fileDiff", run, scope, path }, version);
  const { hunks, detail } = state.reply ?? {};
  return (
    <>
      <QueryStatus state={state} what="The diff" />
      {detail && <p class="label">{shown(detail)}</p>}
      {hunks && hunks.length > 0 && (
        <>
          <Diff hunks={hunks} onLine={onQuote && ((line) => onQuote(quotation(path, line)))} />
          {onQuote && <p class="label">Tap a line to quote it in a message.</p>}
        </>
      )}
    </>
  );
}
