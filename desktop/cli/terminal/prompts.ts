import type { Option } from "@clack/prompts";
import { oneLine, visible } from "../../../shared/text.ts";
import { Cancelled } from "../exit.ts";
import { inline } from "./output.ts";

type Clack = typeof import("@clack/prompts");

export interface MenuItem<Value> {
  value: Value;
  label: string;
  hint?: string;
}

/** The library is loaded by the first question, so a daemon that asks none does not carry it. */
async function prompt<T>(signal: AbortSignal | undefined, show: (clack: Clack) => Promise<T | symbol>): Promise<T> {
  const clack = await import("@clack/prompts");
  signal?.throwIfAborted();
  const answer = await show(clack);
  signal?.throwIfAborted();
  if (typeof answer === "symbol") throw new Cancelled();
  return answer;
}

function optionsFor<Value>(items: MenuItem<Value>[]): Option<Value>[] {
  return items.map(
    ({ value, label, hint }) => ({ value, label: inline(label), hint: hint && oneLine(hint) }) as Option<Value>,
  );
}

export function confirm(message: string, initialValue: boolean, signal?: AbortSignal): Promise<boolean> {
  return prompt<boolean>(signal, (clack) => clack.confirm({ message: visible(message), initialValue, signal }));
}

export function pick<Value>(
  message: string,
  items: MenuItem<Value>[],
  { initialValue, signal }: { initialValue?: Value; signal?: AbortSignal } = {},
): Promise<Value> {
  const options = optionsFor(items);
  return prompt<Value>(signal, (clack) => clack.select({ message: visible(message), options, initialValue, signal }));
}

export function pickSeveral<Value>(
  message: string,
  items: MenuItem<Value>[],
  { initialValues, required, signal }: { initialValues?: Value[]; required: boolean; signal?: AbortSignal },
): Promise<Value[]> {
  const options = optionsFor(items);
  return prompt<Value[]>(signal, (clack) =>
    clack.multiselect({ message: visible(message), options, initialValues, required, signal }),
  );
}

interface TextOptions {
  secret?: boolean;
  initialValue?: string;
  /** Says what is wrong with the text, if anything. */
  problem?: (text: string) => string | undefined;
  signal?: AbortSignal;
}

export async function askText(
  message: string,
  { secret, initialValue, problem, signal }: TextOptions = {},
): Promise<string> {
  const validate = (text = ""): string | undefined => visible(problem?.(text) ?? "") || undefined;
  const options = { message: visible(message), validate, signal };
  const typed = await prompt<string | undefined>(signal, (clack) =>
    secret ? clack.password(options) : clack.text({ ...options, initialValue: initialValue && visible(initialValue) }),
  );
  return typed ?? "";
}
