import type { Assignment } from "unbash";
import * as tables from "../programs/plain.ts";
import type { Part } from "./part.ts";
import { readValue, readWord, type VariableLookup, type Word } from "./word.ts";

const MAX_VARIABLES = 32;
const MAX_VALUES = 100;

/** The variables that a command has set so far. One that is missing here cannot be known. */
export class Variables {
  readonly #values = new Map<string, Word>();
  /** False once a part has run that could set any variable, as `read` or `eval` can. */
  isTrusted = true;

  get(name: string): Word | undefined {
    return this.#values.get(name);
  }

  set(name: string, value: Word): void {
    if (this.#values.size < MAX_VARIABLES) this.#values.set(name, { ...value });
    else this.forget(name);
  }

  forget(name: string): void {
    this.#values.delete(name);
  }

  /** Reads a piece that may not run, or that runs in a subshell. What it sets is unknown afterwards. */
  conditionally<Result>(read: () => Result): Result {
    const before = new Map(this.#values);
    const result = read();
    for (const [name, value] of this.#values) if (before.get(name) !== value) this.forget(name);
    return result;
  }
}

function plainValue({ value, index, append }: Assignment, lookUp: VariableLookup): Word | undefined {
  return value.type === "Word" && !index && !append ? readValue(value, lookUp) : undefined;
}

/** Whether a command can keep this assignment for its later parts without changing how the shell or a program works. */
export function isOrdinary(assignment: Assignment, lookUp: VariableLookup): boolean {
  const value = plainValue(assignment, lookUp);
  return !tables.specialVariables.test(assignment.name) && !!(value?.known || value?.computed);
}

/** Records an assignment that stands alone or follows `export`. */
export function setInShell(part: Part, assignment: Assignment, variables: Variables, lookUp: VariableLookup): void {
  const value = plainValue(assignment, lookUp);
  if (!value || !isOrdinary(assignment, lookUp)) {
    setUnsafely(part, assignment);
    return;
  }
  variables.set(assignment.name, value);
  if (part.values.length < MAX_VALUES) part.values.push(value);
}

/** Records an assignment before a program, which is for that program alone. */
export function setForProgram(part: Part, assignment: Assignment, lookUp: VariableLookup): void {
  const { name, text } = assignment;
  const value = plainValue(assignment, lookUp);
  const isHarmless = tables.harmlessVariables.has(name) || tables.harmlessAssignments.has(text);
  if (value?.known && isHarmless && tables.harmlessValue.test(value.text)) return;
  if (!value?.known || tables.redirectingVariables.test(name)) {
    setUnsafely(part, assignment);
    return;
  }
  part.grantOnly ??= `sets ${name}`;
  part.environment.push(`${name}=${value.text}`);
  if (part.values.length < MAX_VALUES) part.values.push(value);
}

function setUnsafely(part: Part, { name, value }: Assignment): void {
  const words = (value.type === "Word" ? [value] : value.elements).flatMap((word) => readWord(word));
  part.notPlain ??= `sets ${name}`;
  part.unknown ||= tables.commandVariables.test(name);
  if (words[0] && tables.scriptVariables.test(name)) part.scripts.push({ script: words[0], remote: false });
  if (part.values.length < MAX_VALUES) part.values = part.values.concat(words);
}
