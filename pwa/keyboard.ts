import { inbox, route } from "./state/navigation.ts";
import { step, visit } from "./state/open-card.ts";
/** Safari lays its keyboard over the page instead of shrinking it, so the app fits itself to what is left in view. */
export function stayAboveKeyboard(): void {
  const fit = (): void => {
    const { height, offsetTop, scale } = visualViewport as VisualViewport;
    const isCovered = scale === 1 && height < document.documentElement.clientHeight - 1;
    document.body.style.height = isCovered ? `${height}px` : "";
    document.body.style.top = isCovered ? `${offsetTop}px` : "";
  };
  visualViewport?.addEventListener("scroll", fit);
  visualViewport?.addEventListener("resize", () => {
    fit();
    if (document.activeElement?.matches("input")) document.activeElement.scrollIntoView({ block: "nearest" });
  });
}

const moves: Record<string, () => void> = {
  J: () => step(1),
  K: () => step(-1),
  Escape: () => visit(inbox),
};

function onKey(event: KeyboardEvent): void {
  if (event.isComposing || event.altKey || !event.key) return;
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const keys = `${event.ctrlKey ? "Control+" : ""}${event.metaKey ? "Meta+" : ""}${key}`;
  const target = event.target as HTMLElement;
  const isTyping = target.matches("textarea, input:not([type=radio], [type=checkbox])");
  if ((isTyping && keys.length === 1) || (keys === "Enter" && !isTyping)) return;
  const button = document.querySelector<HTMLElement>(`[aria-keyshortcuts~="${CSS.escape(keys)}"]`);
  const move = route.peek().screen === "pair" ? undefined : moves[keys];
  if (!button && !move) return;
  event.preventDefault();
  // A key that is held down must not answer card after card.
  if (button && !event.repeat) button.click();
  else if (!button && isTyping) target.blur();
  else if (!button) move?.();
}

/** A button's shortcut is the one that it declares in `aria-keyshortcuts`, so it works only while the button shows. */
export function listenForShortcuts(): void {
  addEventListener("keydown", onKey);
}
