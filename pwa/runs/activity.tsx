import "../style/steps.css";
import type { VNode } from "preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import type { GivenOrder } from "../../shared/link/device/link.ts";
import { hasOlder, type RunSteps } from "../../shared/link/device/steps.ts";
import type { TodoItem } from "../../shared/step.ts";
import { Button } from "../parts/button.tsx";
import { Problem } from "../parts/panel.tsx";
import { useTask } from "../parts/task.ts";
import { shown } from "../parts/visible.tsx";
import { offlineReason } from "../state/connection.ts";
import { loadOlder, stepsOf } from "../state/steps.ts";
import { Line } from "./call.tsx";
import { draftKey } from "./drafts.ts";
import { foldSteps, type Row } from "./fold.ts";
import { PickUp } from "./more.tsx";
import { mayGive, OrderBubble } from "./orders.tsx";
import { useFollowing } from "./scroll.ts";
import { isCurrent, type RunProps } from "./status.tsx";
import { StepRow } from "./step.tsx";

/** How many rows are drawn at first, and how many more each time that the reader nears the top. It fills a phone. */
const PAGE_ROWS = 16;
/** While the list follows its end, the oldest rows are dropped once there are this many. */
const MOST_ROWS = 150;
const NEAR_TOP_PX = 300;

const todoSigns = { done: "✓", active: "●", pending: "○" };

function TodoList({ items }: { items: TodoItem[] }): VNode {
  const [isOpen, setOpen] = useState(false);
  const done = items.filter(({ state }) => state === "done").length;
  const active = items.find(({ state }) => state === "active");
  return (
    <Line
      look={{ sign: isOpen ? "▾" : "▸" }}
      line={<>To do{!isOpen && active && <>: {shown(active.text)}</>}</>}
      result={`${done} of ${items.length} done`}
      isOpen={isOpen}
      onToggle={setOpen}
    >
      <ul class="todo">
        {items.map(({ text, state }) => (
          <li class={state}>
            <span class="sign" role="img" aria-label={state}>
              {todoSigns[state]}
            </span>
            <span>{shown(text)}</span>
          </li>
        ))}
      </ul>
    </Line>
  );
}

/** Why the list starts where it does, or has nothing in it. */
function startNotice({ link }: RunProps, known: RunSteps | undefined): string | undefined {
  if (!known) return offlineReason(link) ? "This device has not seen the run's steps yet." : "Loading…";
  if (known.off) return `Steps are turned off in config.json on ${link.desktop.name}.`;
  if (known.steps.length === 0) return "No steps have been reported yet.";
  return known.oldest > 1 ? "Earlier steps are no longer kept." : undefined;
}

/** This device's orders to the run, but for the messages that show as its prompts. */
function ordersToShow({ link, run }: RunProps, known: RunSteps | undefined): GivenOrder[] {
  const prompted = new Set(known?.steps.map((step) => step.kind === "prompt" && step.order));
  return link.orders.filter((order) => order.run === run.id && (order.state === "refused" || !prompted.has(order.id)));
}

/** The rows to draw: the last few at first, and earlier ones as they are asked for. */
function useLastRows(rows: Row[], isAtEnd: boolean): { drawn: Row[]; drawEarlier(): void } {
  // The first page ends at this step, so it fills when earlier steps are fetched, and stays put when later ones come.
  const [pageEnd, setPageEnd] = useState(Infinity);
  const drawn = rows.slice(Math.max(0, rows.findLastIndex(({ number }) => number <= pageEnd) + 1 - PAGE_ROWS));
  const last = rows.at(-1);
  useEffect(() => {
    if (last && (pageEnd > last.number || (isAtEnd && drawn.length > MOST_ROWS))) setPageEnd(last.number);
  });
  return { drawn, drawEarlier: () => setPageEnd(drawn[0]?.number ?? Infinity) };
}

export function Activity(props: RunProps): VNode {
  const { link, run } = props;
  const known = stepsOf(link.id, run.id).value;
  const rows = useMemo(() => foldSteps(known?.steps ?? []), [known?.steps]);
  const { scroller, isAtEnd, goToEnd } = useFollowing();
  const { drawn, drawEarlier } = useLastRows(rows, isAtEnd);
  const loading = useTask();

  const hasUndrawn = drawn.length < rows.length;
  const hasEarlier = hasUndrawn || (!!known && hasOlder(known));
  const showEarlier = (): void => {
    drawEarlier();
    if (!hasUndrawn) loading.run(() => loadOlder(link.id, run.id));
  };
  const mayShowEarlier = hasUndrawn || (hasEarlier && isCurrent(link) && !loading.isBusy && !loading.problem);
  const onScroll = (): void => {
    if (mayShowEarlier && !isAtEnd && (scroller.current?.scrollTop ?? 0) < NEAR_TOP_PX) showEarlier();
  };
  // A list that is too short to scroll fills itself.
  useEffect(() => {
    const box = scroller.current;
    if (mayShowEarlier && box && box.scrollHeight <= box.clientHeight) showEarlier();
  }, [mayShowEarlier, drawn.length]);

  const orders = ordersToShow(props, known);
  const newestOrder = link.orders.findLast((order) => order.run === run.id)?.id;
  useEffect(goToEnd, [newestOrder]);
  const draft = mayGive(props, "message") ? draftKey(link.id, run.id) : undefined;
  const drawOrder = (order: GivenOrder): VNode => (
    <OrderBubble key={order.id} link={link} order={order} draft={draft} />
  );
  // A delivered order takes its place among the steps. The others wait at the end, where they are seen.
  const deliveredBetween = (from: number, to: number): VNode[] =>
    orders.filter(({ state, at }) => state === "delivered" && at >= from && at < to).map(drawOrder);
  const latestAt = (count: number): number => Math.max(0, ...drawn.slice(0, count).map(({ at }) => at));

  const why = !hasEarlier && startNotice(props, known);
  return (
    <>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <div class="scroll activity" tabIndex={0} ref={scroller} onScroll={onScroll}>
        <div class="steps">
          {!hasEarlier && <PickUp run={run} />}
          {why && <p class="hint">{shown(why)}</p>}
          {hasEarlier && (
            <button type="button" class="button quiet" aria-expanded="false" onClick={showEarlier}>
              {loading.isBusy ? "Loading…" : "Earlier steps"}
            </button>
          )}
          <Problem text={loading.problem} />
          {drawn.map((row, index) => (
            <div key={row.number} data-row class={row.child ? "of-child" : undefined}>
              {index > 0 && orders.length > 0 && deliveredBetween(latestAt(index), row.at)}
              {row.child && row.child !== drawn[index - 1]?.child && <p class="child-name">{shown(row.child)}</p>}
              <StepRow {...props} step={row} />
            </div>
          ))}
          {deliveredBetween(latestAt(drawn.length), Infinity)}
          {!!known?.todo?.length && <TodoList items={known.todo} />}
          {orders.filter(({ state }) => state !== "delivered").map(drawOrder)}
        </div>
      </div>
      {!isAtEnd && (
        <div class="to-latest">
          <Button onPress={goToEnd}>↓ Latest</Button>
        </div>
      )}
    </>
  );
}
