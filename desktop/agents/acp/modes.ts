import * as v from "valibot";
import { isLooser, type Mode, modes } from "../../../shared/mode.ts";
import { read } from "../core/payload.ts";

/** ACP leaves the names of modes to each agent. One that is not here counts as default, and is shown by its own name. */
const known = new Map<string, Mode>([
  ...modes.map((mode): [string, Mode] => [mode, mode]),
  ["autoEdit", "acceptEdits"],
  ["yolo", "bypassPermissions"],
  ["full-access", "bypassPermissions"],
]);

const Listed = v.object({
  modes: v.object({ currentModeId: v.string(), availableModes: v.array(v.object({ id: v.string() })) }),
});
const Current = v.union([v.object({ currentModeId: v.string() }), v.object({ modeId: v.string() })]);
const Settings = v.object({ configOptions: v.array(v.unknown()) });
const ModeSetting = v.object({
  id: v.optional(v.string()),
  category: v.literal("mode"),
  currentValue: v.string(),
  options: v.array(v.object({ value: v.optional(v.string()) })),
});

export interface Modes {
  current: string;
  available: string[];
  /** Set for an agent that has its mode among its settings. */
  configId?: string;
}

export function nearestMode(id: string): Mode {
  return known.get(id) ?? "default";
}

/** Whether a mode is known to allow all that default mode does. */
export function allowsDefault(id: string): boolean {
  return known.has(id) && !isLooser("default", nearestMode(id));
}

/** Some agents name an option after the mode that it switches to. */
export function namesWiderMode(optionId: string, { available }: Modes): boolean {
  return optionId !== "default" && optionId !== "plan" && (known.has(optionId) || available.includes(optionId));
}

/** What a message says of a session's modes, in any of the three ways that the protocol has. */
export function modesIn(message: unknown): Partial<Modes> {
  const setting = read(Settings, message)?.configOptions.find((option) => v.is(ModeSetting, option));
  if (setting) {
    const available = setting.options.flatMap(({ value }) => value ?? []);
    return { current: setting.currentValue, available, configId: setting.id };
  }
  const listed = read(Listed, message)?.modes;
  if (listed) return { current: listed.currentModeId, available: listed.availableModes.map(({ id }) => id) };
  const current = read(Current, message);
  return current ? { current: "modeId" in current ? current.modeId : current.currentModeId } : {};
}
