import * as v from "valibot";
import type { Card } from "../card.ts";
import { Mode } from "../mode.ts";
import { oneLine } from "../text.ts";

/** Enough of a card to name it in a notification. */
export const Headline = v.object({
  number: v.number(),
  /** Its run's title. */
  title: v.optional(v.string()),
  /** Set when it is about a turn that ended, and not about a card. A reply must carry `turn` and `mode`. */
  run: v.optional(v.object({ id: v.string(), turn: v.number(), mode: Mode, takesReply: v.boolean() })),
  /** The project and branch. */
  place: v.string(),
  line: v.string(),
  /** The labels of its flags, as one line. */
  flags: v.string(),
  /** Whether a plain Deny is among its choices. */
  deniable: v.boolean(),
});
export type Headline = v.InferOutput<typeof Headline>;

/** What a push says about itself, inside its sealed frame. The device confirms `id` with an `arrived` note. */
export const Push = v.object({
  id: v.string(),
  reason: v.picklist(["new", "reminder", "test", "moved"]),
  /** How many cards and ended turns it is about. */
  count: v.number(),
  /** The first few of them. There are none when the card itself is in the frame. */
  headlines: v.array(Headline),
});
export type Push = v.InferOutput<typeof Push>;

/**
 * `frame` is base64url. Where not even a summary fits there is none, and the device asks the relay. `move` is the
 * desktop's new address, sealed, until the device has followed it.
 */
export const PushData = v.object({ link: v.string(), frame: v.optional(v.string()), move: v.optional(v.string()) });
export type PushData = v.InferOutput<typeof PushData>;

/** What a push shows when nothing more is known, or the person has hidden the details. */
export const genericNotification = { title: "Sayso", body: "An agent is waiting for you." } as const;

/**
 * A push's body, as Declarative Web Push, so that Safari shows it by itself if the worker fails. The frame is in
 * `data` because Safari hands the worker the notification and not the body. Before 26.2 it looks for `mutable` inside.
 */
export function pushBody(appUrl: string, data: PushData): string {
  const notification = { ...genericNotification, navigate: appUrl, mutable: true, data };
  return JSON.stringify({ web_push: 8030, mutable: true, notification });
}

export const PushBody = v.object({ notification: v.object({ data: PushData }) });

export function headlineOf(card: Card): Headline {
  const { number, run, line, flags, choices, leavesSandbox } = card;
  const labels = [...flags.map(({ label }) => label), ...(leavesSandbox ? ["Leaves the sandbox"] : [])];
  return {
    number,
    title: run.title && oneLine(run.title, 80),
    place: [run.project, run.branch].flatMap((name) => (name ? [oneLine(name, 40)] : [])).join(" · "),
    line: oneLine(line),
    flags: oneLine(labels.join(" · "), 80),
    deniable: choices.some(({ kind }) => kind === "deny"),
  };
}
