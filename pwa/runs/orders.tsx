import type { VNode } from "preact";
import { canTakeBack, type DeviceLink, type GivenOrder, isOpenOrder } from "../../shared/link/device/link.ts";
import type { OrderType } from "../../shared/order.ts";
import { counted } from "../../shared/text.ts";
import { Problem, Prose } from "../parts/panel.tsx";
import { useTask } from "../parts/task.ts";
import { dotted, shown } from "../parts/visible.tsx";
import { offlineReason } from "../state/connection.ts";
import { forgetOrder, takeBack } from "../state/outbox.ts";
import { moveDraft, setDraft } from "./drafts.ts";
import type { RunProps } from "./status.tsx";
import { PROMPT_LENGTH, Shortened } from "./step.tsx";

/** Each order as its button names it. */
export const orderNames: Record<OrderType, string> = {
  message: "Message",
  stop: "Stop",
  plan: "Switch to plan",
  compact: "Compact",
  freshContext: "Fresh context",
  dismiss: "No reply",
};

/** Whether the run takes this order now, and this device may give it. */
export function mayGive({ link, run }: RunProps, type: OrderType): boolean {
  return link.desktop.may !== "view" && run.orders.includes(type);
}

interface Status {
  tone: "pending" | "good" | "plain" | "bad";
  word: string;
  detail?: string;
}

function waitingStatus(link: DeviceLink, { sent, problem, takingBack }: GivenOrder): Status {
  const offline = offlineReason(link);
  if (takingBack) {
    const detail = `${offline ?? ""} It may still reach the agent until ${link.desktop.name} confirms.`;
    return { tone: "pending", word: "Taking back", detail };
  }
  if (problem) return { tone: "bad", word: "Queued", detail: problem };
  const when = sent ? "This will be delivered when it is back." : "Keep Sayso open to send this.";
  return { tone: "pending", word: "Queued", detail: offline && `${offline} ${when}` };
}

function statusOf(link: DeviceLink, order: GivenOrder): Status {
  const isTask = order.folder !== undefined;
  const tooLate = order.takingBack ? "It was too late to take it back." : undefined;
  switch (order.state) {
    case "sending":
    case "queued":
      return waitingStatus(link, order);
    case "handedOver":
      return { tone: "pending", word: isTask ? "Starting" : "Sent to the agent", detail: tooLate };
    case "delivered":
      return { tone: "good", word: isTask ? "Started" : "Delivered", detail: tooLate };
    case "refused":
      return { tone: "bad", word: "Refused", detail: order.reason };
    case "unconfirmed":
      return { tone: "bad", word: "Unconfirmed", detail: order.reason };
    case "takenBack":
      return { tone: "plain", word: "Taken back" };
  }
}

interface Props {
  link: DeviceLink;
  order: GivenOrder;
  /** The key of the draft that Edit puts the message into, where there is a field for it. */
  draft?: string;
}

/** An order that this device gave, with what became of it. One that was not delivered stays until it is dismissed. */
export function OrderBubble({ link, order, draft }: Props): VNode {
  const { id, type, text, photos } = order;
  const { tone, word, detail } = statusOf(link, order);
  const task = useTask();
  const isUndelivered = !isOpenOrder(order) && order.state !== "delivered";
  const button = (name: string, act: () => Promise<unknown>): VNode => (
    <button key={name} type="button" class="text-button" onClick={() => task.run(act)}>
      {name}
    </button>
  );
  const edit = (): Promise<unknown> => {
    setDraft(id, { text });
    moveDraft(id, draft as string);
    return forgetOrder(link.id, id);
  };
  return (
    <div class={`bubble ${tone}`}>
      {type === "message" ? (
        <Shortened text={text ?? ""} length={PROMPT_LENGTH} draw={(part) => <Prose text={part} />} />
      ) : (
        <p>
          <strong>{orderNames[type]}</strong>
        </p>
      )}
      <div class="order-status">
        <p class="label" role="status">
          {!!photos && <>{dotted(counted(photos, "photo"))} · </>}
          <span class={tone === "bad" ? "bad" : undefined}>{word}</span>
          {detail && <>. {shown(detail.trim())}</>}
        </p>
        {canTakeBack(order) && !order.takingBack && button("Take back", () => takeBack(link.id, id))}
        {isUndelivered && draft && type === "message" && button("Edit", edit)}
        {isUndelivered && button("Dismiss", () => forgetOrder(link.id, id))}
      </div>
      <Problem text={task.problem} />
    </div>
  );
}
