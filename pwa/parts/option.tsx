import "../style/option.css";
import type { ComponentChildren, VNode } from "preact";
import { shown } from "./visible.tsx";

interface Props {
  /** Options of one group are radio buttons. With no group, it is a checkbox. */
  group?: string;
  label: string;
  description?: string;
  checked: boolean;
  onChange(checked: boolean): void;
  children?: ComponentChildren;
}

export function Option({ group, label, description, checked, onChange, children }: Props): VNode {
  return (
    <label class="panel option">
      <input
        type={(group ? "radio" : "checkbox") as "radio"}
        name={group}
        checked={checked}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      <span class="stack">
        <strong>{shown(label)}</strong>
        {description && <span class="label prose">{shown(description)}</span>}
        {children}
      </span>
    </label>
  );
}

export function toggled(picked: string[], value: string, on: boolean): string[] {
  return [...picked.filter((other) => other !== value), ...(on ? [value] : [])];
}
