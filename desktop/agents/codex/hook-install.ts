import { existsSync, lstatSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import type { Home } from "../../../shared/socket.ts";
import { messageOf } from "../../../shared/text.ts";
import { SaysoError } from "../../client/error.ts";
import { nodeRuleCheck } from "../core/node-rules.ts";
import { read } from "../core/payload.ts";
import { editJson, replaceFile } from "../file.ts";

// Sayso's hook costs a process for each call, and Codex asks the user to trust it. So it is added to Codex's hooks.json
// only once there is a Deny or Ask rule. Trusting it is left to the user, in Codex.

/** Codex lets a call run when its hook times out, so the hook must outwait any person. */
const TIMEOUT_SECONDS = 30 * 24 * 3600;
const STATUS = "Checking Sayso's rules. If this waits, answer on your device or with: sayso inbox";

const Group = v.looseObject({ hooks: v.optional(v.array(v.looseObject({ command: v.optional(v.string()) })), []) });
const HooksFile = v.pipe(
  v.string(),
  v.parseJson(),
  v.check((value) => !Array.isArray(value)),
  v.looseObject({ hooks: v.optional(v.looseObject({ PreToolUse: v.optional(v.array(Group)) })) }),
);

const quote = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

/** Codex's trust is tied to the command's text. The script keeps that the same when Node or Sayso moves. */
const scriptIn = (home: Home): string => join(home.folder, "codex-hook.sh");

export const hookCommand = (home: Home): string => `sh ${quote(scriptIn(home))}`;

interface Hooks {
  path: string;
  text: string;
  groups: v.InferOutput<typeof Group>[] | undefined;
  /** The index of the group that holds Sayso's hook, or -1. */
  own: number;
}

function readHooks(home: Home, codexHome: string): Hooks {
  const path = join(codexHome, "hooks.json");
  const saved = existsSync(path) ? readFileSync(path, "utf8") : "";
  const text = saved.trim() ? saved : "{}\n";
  const file = read(HooksFile, text);
  if (!file)
    throw new SaysoError(`${path} is not a hooks file in plain JSON and UTF-8, so Codex cannot read it either`);
  const groups = file.hooks?.PreToolUse;
  const own = (groups ?? []).findIndex(({ hooks }) => hooks.some(({ command }) => command === hookCommand(home)));
  return { path, text, groups, own };
}

export async function hasRules(home: Home): Promise<boolean> {
  const rules = nodeRuleCheck(home, () => home.folder);
  await rules.refresh();
  return rules.hasRules;
}

/** Adds the hook if it is missing. */
export function installHook(home: Home, codexHome: string): void {
  const args = [process.execPath, join(import.meta.dirname, "agents", "codex", "hook.js"), home.folder];
  const script = `exec ${args.map(quote).join(" ")}\n`;
  try {
    replaceFile(scriptIn(home), script);
    const { path, text, own } = readHooks(home, codexHome);
    if (own >= 0) return;
    const hook = { type: "command", command: hookCommand(home), timeout: TIMEOUT_SECONDS, statusMessage: STATUS };
    replaceFile(path, editJson(text, ["hooks", "PreToolUse", -1], { hooks: [hook] }));
  } catch (error) {
    throw new SaysoError(
      `Your Deny and Ask rules hold only for what Codex asks about, since Sayso could not add its hook: ${messageOf(error)}. ` +
        "Fix that, then run: sayso attach codex",
    );
  }
}

export function removeHook(home: Home, codexHome: string): void {
  if (!existsSync(scriptIn(home))) return;
  const { path, text, groups = [], own } = readHooks(home, codexHome);
  const hooks = groups[own]?.hooks;
  if (!hooks) return;
  // Codex stores its trust in a hook by position, so a group that has others after it is left in place, empty.
  const isLast = own === groups.length - 1 && hooks.length === 1;
  const inGroup = ["hooks", hooks.findIndex(({ command }) => command === hookCommand(home))];
  const rest = editJson(text, ["hooks", "PreToolUse", own, ...(isLast ? [] : inGroup)], undefined);
  if (JSON.stringify(JSON.parse(rest)) === '{"hooks":{"PreToolUse":[]}}' && !lstatSync(path).isSymbolicLink())
    rmSync(path);
  else replaceFile(path, rest);
}

/** For sessions that are still running after the last detach. They keep the hook, which must then do nothing. */
export function disableHook(home: Home): void {
  if (existsSync(scriptIn(home))) replaceFile(scriptIn(home), "cat > /dev/null\n");
}
