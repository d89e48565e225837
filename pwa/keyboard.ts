import { inbox, route } from "./state/navigation.ts";
import { openNeighbour, visit } from "./state/open-card.ts";

const TEXT_FIELDS = "textarea, input:not([type=radio], [type=checkbox])";

const moves: Record<string, () => void> = {
  J: () => openNeighbour(1),
  K: () => openNeighbour(-1),
  Escape: () => visit(inbox),
};

function buttonFor(keys: string): HTMLElement | null {
  return document.querySelector(`[aria-keyshortcuts~="${CSS.escape(keys)}"]`);
}

/** As on any web form, Enter in the last one-line field presses the main button. */
function buttonForEnter(field: Element): HTMLElement | null {
  const isLast = [...document.querySelectorAll("main :is(input, textarea)")].at(-1) === field;
  return buttonFor("Enter") ?? (isLast && field.matches("input") ? buttonFor("Control+Enter") : null);
}

function onKey(event: KeyboardEvent): void {
  if (event.isComposing || event.altKey || !event.key || document.querySelector("[data-no-shortcuts]")) return;
  const key = event.key.length === 1 ? event.key.toUpperCase() : event.key;
  const keys = `${event.ctrlKey ? "Control+" : ""}${event.metaKey ? "Meta+" : ""}${key}`;
  const target = event.target as HTMLElement;
  const isTyping = target.matches(TEXT_FIELDS);
  // Letters typed while a field is on the screen are meant for it, even if it has lost the focus.
  const isText = keys.length === 1 && (isTyping || document.querySelector(`main :is(${TEXT_FIELDS})`));
  if (isText || (keys === "Enter" && !isTyping)) return;
  const button = keys === "Enter" ? buttonForEnter(target) : buttonFor(keys);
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
