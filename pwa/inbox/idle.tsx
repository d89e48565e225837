import type { VNode } from "preact";
import { pairedLinks, waiting } from "../state/desktops.ts";

const confirm = /Mac|iPad/.test(navigator.userAgent) ? "⌘ Enter" : "Ctrl Enter";

const moveShortcuts = [
  ["J, K", "Next and previous card"],
  ["Esc", "Back"],
];

const answerShortcuts = [
  [confirm, "Allow once, Approve or Send"],
  ["D", "Deny or Reject"],
  ["M", "Allow more…"],
  ["E", "Edit a plan"],
];

/** Shown beside the inbox on a wide screen while no card is open. */
export function Idle(): VNode {
  const canAnswer = pairedLinks.value.some(({ desktop }) => desktop.may !== "view");
  const shortcuts = canAnswer ? [...answerShortcuts, ...moveShortcuts] : moveShortcuts;
  return (
    <div class="empty idle">
      <h2>{waiting.value.length > 0 ? "Pick a card" : "The next card opens here"}</h2>
      <dl>
        {shortcuts.map(([keys, action]) => (
          <div class="bar">
            <dt>{action}</dt>
            <dd>
              <kbd class="pill">{keys}</kbd>
            </dd>
          </div>
        ))}
      </dl>
    </div>
  );
}
