import type { VNode } from "preact";
import { useEffect, useId, useLayoutEffect, useRef } from "preact/hooks";
import { hasHidden } from "../../shared/text.ts";
import { Problem, Prose } from "./panel.tsx";
import { shown } from "./visible.tsx";

interface Props {
  label: string;
  value: string;
  onChange(value: string): void;
  /** `lines` takes several lines of prose, `document` a whole text, and `code` is never corrected or capitalised. */
  type?: "lines" | "document" | "code" | "password" | "email" | "url" | "date" | "datetime-local" | "digits";
  placeholder?: string;
  help?: string;
  problem?: string;
  /** Takes the focus, unless that would bring up an on-screen keyboard over the card. */
  autoFocus?: boolean;
  /** The offset in a `document` that is first in view. */
  startAt?: number;
}

const verbatim = { autocapitalize: "off", autocorrect: "off", spellcheck: false } as const;

let isUsingKeys = false;
for (const type of ["keydown", "pointerdown"]) {
  addEventListener(type, () => (isUsingKeys = type === "keydown"), { capture: true });
}

/** A text area cannot say where an offset is drawn, so this measures how tall the text before the offset is. */
function scrollToOffset(area: HTMLTextAreaElement, offset: number): void {
  const { value } = area;
  area.value = value.slice(0, offset);
  area.style.maxHeight = "0";
  const top = area.scrollHeight - 3 * Number.parseFloat(getComputedStyle(area).lineHeight);
  area.style.maxHeight = "";
  area.value = value;
  area.setSelectionRange(offset, offset);
  area.scrollTop = top;
  area.parentElement?.scrollIntoView({ block: "nearest" });
}

export function TextField({
  label,
  value,
  onChange,
  type,
  placeholder,
  help,
  problem,
  autoFocus,
  startAt,
}: Props): VNode {
  const id = useId();
  const control = useRef<HTMLInputElement & HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (autoFocus && (isUsingKeys || matchMedia("(pointer: fine)").matches)) control.current?.focus();
    if (startAt !== undefined && control.current) scrollToOffset(control.current, startAt);
  }, [autoFocus, startAt]);
  useEffect(() => {
    // Text that was added from outside, such as a quotation, is at the end.
    const area = control.current;
    if (type === "lines" && area && area !== document.activeElement) area.scrollTop = area.scrollHeight;
  }, [type, value]);
  const props = {
    id,
    ref: control,
    value,
    placeholder,
    autocomplete: "off",
    "aria-invalid": Boolean(problem),
    "aria-describedby": problem && `${id}-problem`,
    onInput: () => onChange(control.current?.value ?? ""),
  };
  const inputType = !type || type === "code" || type === "digits" ? "text" : type;
  return (
    <div class="field">
      <label for={id}>{shown(label)}</label>
      {help && <p class="label prose">{shown(help)}</p>}
      {type === "lines" || type === "document" ? (
        <textarea {...props} class={type} rows={2} />
      ) : (
        <input
          {...props}
          {...(type && verbatim)}
          class={type === "code" ? "mono" : undefined}
          type={inputType as "text"}
          inputMode={type === "digits" ? "numeric" : undefined}
        />
      )}
      {type !== "password" && type !== "lines" && hasHidden(value) && <Prose text={value} />}
      <Problem text={problem} id={`${id}-problem`} />
    </div>
  );
}
