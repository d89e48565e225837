import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Order } from "../../shared/order.ts";
import type { RunView } from "../../shared/run.ts";
import { Button } from "../parts/button.tsx";
import { Confirm } from "../parts/confirm.tsx";
import { Problem, Quote } from "../parts/panel.tsx";
import { useTask } from "../parts/task.ts";
import { shown } from "../parts/visible.tsx";
import { giveOrder, isMuted, setMuted } from "../state/outbox.ts";
import { stepsOf } from "../state/steps.ts";
import { mayGive, orderNames } from "./orders.tsx";
import type { RunProps } from "./status.tsx";

/** For a task that a device started. */
export function PickUp({ run: { pickUp } }: { run: RunView }): VNode | null {
  if (!pickUp) return null;
  return (
    <div class="panel">
      <h2 class="label">To continue at the desk, run</h2>
      <code class="code whole">{shown(pickUp)}</code>
    </div>
  );
}

/** What each of these orders does, shown under its button. */
const explanations = {
  plan: "The agent must plan before it edits again.",
  compact: "Summarizes the conversation, to free up context.",
  dismiss: "Tells the agent that you have nothing more to say.",
};

function Sheet({ onClose, ...props }: RunProps & { onClose(): void }): VNode {
  const { link, run } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  const task = useTask();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = (): void => dialog.current?.close();
  const give = (type: Exclude<Order["type"], "message">): Promise<void> =>
    giveOrder(link.id, run, { type }).then(close);
  const known = stepsOf(link.id, run.id).value;
  const muted = isMuted(link, run.id);
  const mode = run.nextMode ? `${run.mode}, and ${run.nextMode} from the next task` : run.mode;
  return (
    // biome-ignore lint/a11y/useKeyWithClickEvents: Escape closes it, as a tap outside it does
    <dialog
      ref={dialog}
      class="sheet"
      aria-label="More"
      data-no-shortcuts
      onClose={onClose}
      onClick={({ target }) => target === dialog.current && close()}
    >
      <div>
        <div class="bar">
          <h2>Mode: {shown(mode)}</h2>
          <Button look="quiet" onPress={close}>
            Close
          </Button>
        </div>
        {(["plan", "compact", "dismiss"] as const)
          .filter((type) => mayGive(props, type))
          .map((type) => (
            <div key={type} class="stack">
              <Button disabled={task.isBusy} onPress={() => task.run(() => give(type))}>
                {orderNames[type]}
              </Button>
              <p class="hint">{explanations[type]}</p>
            </div>
          ))}
        {mayGive(props, "freshContext") && (
          <Confirm
            verb={orderNames.freshContext}
            question="The agent starts a new session, and remembers nothing of this one. Its files stay as they are."
            onConfirm={() => give("freshContext")}
          />
        )}
        {run.state !== "ended" && (
          <Button onPress={() => task.run(() => setMuted(link.id, run.id, !muted).then(close))}>
            {muted ? "Unmute this run" : "Mute this run"}
          </Button>
        )}
        <Problem text={task.problem} />
        <PickUp run={run} />
        <Quote label="Which calls reach Sayso" text={known?.coverage} />
      </div>
    </dialog>
  );
}

/** The More button, and its menu of the less common orders. */
export function More(props: RunProps): VNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class="more" aria-haspopup="dialog" onClick={() => setOpen(true)}>
        <span class="pill">More</span>
      </button>
      {isOpen && <Sheet {...props} onClose={() => setOpen(false)} />}
    </>
  );
}
