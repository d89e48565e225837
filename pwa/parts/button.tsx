import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { isCatchingUp, isNotified } from "../state/open-card.ts";

const GUARD_MS = 400;

/** Answering takes a modifier, since a plain Enter or a letter could be the end of text typed for another card. */
export const CONFIRM_KEYS = "Control+Enter Meta+Enter";

interface Props {
  look?: "primary" | "danger" | "quiet" | "choice";
  /** The shortcut, as `aria-keyshortcuts` spells it. */
  keys?: string;
  /** The id of the text that explains it. */
  describedBy?: string;
  disabled?: boolean;
  onPress(event: MouseEvent): void;
  children: ComponentChildren;
}

export function Button({ look, keys, describedBy, disabled, onPress, children }: Props): VNode {
  return (
    <button
      type="button"
      class={`button ${look ?? ""}`}
      aria-keyshortcuts={keys}
      aria-describedby={describedBy}
      aria-disabled={disabled}
      onClick={(event) => disabled || onPress(event)}
    >
      {children}
    </button>
  );
}

let touchedAt = Number.POSITIVE_INFINITY;
addEventListener("pointerdown", ({ timeStamp }) => (touchedAt = timeStamp), { capture: true });

/**
 * A button that answers a card. For a moment after it appears, or after the app comes to the front, it ignores taps:
 * they were meant for whatever was on the screen before. So does a touch that began in that moment.
 */
export function GuardedButton({ disabled, onPress, ...props }: Props): VNode {
  const [armedAt, setArmedAt] = useState(isNotified() ? 0 : undefined);
  const isPaused = isCatchingUp.value;
  useLayoutEffect(() => {
    setArmedAt(isNotified() && !isPaused ? 0 : undefined);
    if (isPaused) return;
    const arming = setTimeout(() => setArmedAt((before) => before ?? performance.now()), GUARD_MS);
    return () => clearTimeout(arming);
  }, [isPaused]);
  const press = (event: MouseEvent): void => {
    const isFromKeyboard = event.detail === 0;
    if (isFromKeyboard || touchedAt >= (armedAt ?? 0)) onPress(event);
  };
  return <Button {...props} disabled={disabled || armedAt === undefined} onPress={press} />;
}
