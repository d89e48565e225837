import type { Card } from "../card.ts";
import { oneLine } from "../text.ts";
import type { Headline } from "./push.ts";

/** A list row shows a card's kind by an icon. A notification has only words. */
function lead({ body }: Card): string {
  return body.kind === "edit" ? "Edit " : "";
}

export function headlineOf(card: Card): Headline {
  const { number, run, line, flags, choices, leavesSandbox } = card;
  const labels = [...flags.map(({ label }) => label), ...(leavesSandbox ? ["Leaves the sandbox"] : [])];
  return {
    number,
    title: run.title && oneLine(run.title, 80),
    place: [run.project, run.branch].flatMap((name) => (name ? [oneLine(name, 40)] : [])).join(" · "),
    line: oneLine(lead(card) + line),
    flags: oneLine(labels.join(" · "), 80),
    deniable: choices.some(({ kind }) => kind === "deny"),
  };
}
