import type { VNode } from "preact";
import type { QueryState } from "../state/query.ts";
import { Button } from "./button.tsx";
import { shown } from "./visible.tsx";

interface Props {
  state: QueryState<unknown>;
  /** What was asked for, as the subject of a sentence: "The diff". */
  what: string;
}

/** Says that a reply is on its way, or why it is missing or may be out of date. */
export function QueryStatus({ state: { reply, problem, retry }, what }: Props): VNode | null {
  if (!problem && reply !== undefined) return null;
  const effect = reply !== undefined ? "may be out of date" : retry ? "did not load" : "loads when it is back";
  return (
    <div class="query-status" role="status">
      <p class={problem ? "label caution" : "label"}>{problem ? shown(`${problem} ${what} ${effect}.`) : "Loading…"}</p>
      {retry && <Button onPress={retry}>Try again</Button>}
    </div>
  );
}
