import type { VNode } from "preact";
import { isOpenOrder } from "../../shared/link/device/link.ts";
import { Enrol } from "../cards/frame.tsx";
import { PreviousCardLine, previousStatus } from "../inbox/status.tsx";
import { Button, GuardedButton } from "../parts/button.tsx";
import { Link } from "../parts/link.tsx";
import { Problem, Quote } from "../parts/panel.tsx";
import { useTask } from "../parts/task.ts";
import { shown } from "../parts/visible.tsx";
import { lacksPasskey, waiting } from "../state/desktops.ts";
import { inbox } from "../state/navigation.ts";
import { cardRoute } from "../state/open-card.ts";
import { giveOrder } from "../state/outbox.ts";
import { Composer } from "./composer.tsx";
import { draftKey, draftOf } from "./drafts.ts";
import { mayGive } from "./orders.tsx";
import { type RunProps, runRoute } from "./status.tsx";

const LISTED_CARDS = 2;

/** Links to the cards, with no Allow button, since one line may not show the whole request. */
function WaitingCards({ link, run }: RunProps): VNode {
  const cards = waiting.value.filter((entry) => entry.link === link.id && entry.card.run.id === run.id);
  return (
    <>
      {cards.slice(0, LISTED_CARDS).map((entry) => (
        <Link key={entry.key} to={cardRoute(entry)} class="needs-you">
          <span class={entry.card.body.kind === "command" ? "cut mono" : "cut"}>{shown(entry.card.line)}</span>
          <strong>{link.desktop.may === "view" || entry.card.body.kind === "notice" ? "View" : "Answer"} ›</strong>
        </Link>
      ))}
      {cards.length > LISTED_CARDS && (
        <Link to={inbox} class="needs-you">
          {cards.length - LISTED_CARDS} more in the inbox
        </Link>
      )}
    </>
  );
}

function whyNoMessage({ link, run }: RunProps): string {
  if (run.state === "ended") return run.continuedAs ? "A new session took its place." : "This run has ended.";
  if (link.desktop.may === "view") return "This device can only view.";
  if (run.nearestMode === "bypassPermissions") return "In bypass mode, you can send messages only at the desk.";
  return run.whyNoMessage ?? `${run.agent} cannot receive a message right now.`;
}

/** The run's waiting cards, the Message field and Stop. */
export function RunFooter({ onSent, ...props }: RunProps & { onSent(): void }): VNode {
  const { link, run } = props;
  const draft = draftKey(link.id, run.id);
  const stopping = useTask();
  const isStopping =
    run.stopping || link.orders.some((order) => order.run === run.id && order.type === "stop" && isOpenOrder(order));
  const stop = (): Promise<void> => stopping.run(() => giveOrder(link.id, run, { type: "stop" }).then(onSent));
  // After Send, Stop moves to where Send was. A new key makes it ignore a second tap.
  const stopButton = (isWriting: boolean): VNode =>
    run.stopping ? (
      <Button disabled onPress={stop}>
        Stopping
      </Button>
    ) : (
      <GuardedButton key={isWriting} disabled={isStopping || stopping.isBusy} onPress={stop}>
        Stop
      </GuardedButton>
    );
  const mayStop = mayGive(props, "stop");
  // Once the turn is over, it is no news that the run went on after its last card.
  const isOldNews = run.state === "finished" && previousStatus()?.tone === "resumed";
  return (
    <div class="composer">
      {!isOldNews && <PreviousCardLine />}
      <WaitingCards {...props} />
      {lacksPasskey(link) && <Enrol link={link} />}
      <Problem text={stopping.problem} />
      {mayGive(props, "message") ? (
        <Composer
          draft={draft}
          verb="Send"
          onSend={(message) => giveOrder(link.id, run, message).finally(onSent)}
          other={mayStop ? stopButton : undefined}
        />
      ) : (
        <>
          <Quote label="Your message, not sent" text={draftOf(draft).text} />
          <div class="compose no-field">
            <p class="label">{shown(whyNoMessage(props))}</p>
            {mayStop && stopButton(false)}
            {run.continuedAs && (
              <Link to={runRoute(link, run.continuedAs)} class="button">
                Open it
              </Link>
            )}
          </div>
        </>
      )}
    </div>
  );
}
