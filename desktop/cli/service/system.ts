import { execFile } from "node:child_process";
import { delimiter, dirname } from "node:path";
import { promisify } from "node:util";
import { settingsPathVariables } from "../../../shared/agents.ts";
import type { Home } from "../../../shared/socket.ts";
import { SaysoError } from "../../client/error.ts";
import { installed } from "../installed.ts";

/** A system's way to start a user's program at login. */
export interface ServiceSystem {
  /** The file that describes the service, and the text that it should hold. */
  path: string;
  contents(home: Home): string;
  /** Starts it, or starts it afresh. Resolves to anything more that the user must do. */
  start(): Promise<string | undefined>;
  stop(): Promise<void>;
  /** The command that shows its output. */
  logs(home: Home): string;
}

/** Node is found on the PATH at each start, so the service outlives an upgrade that moves it. */
export const serviceWords: string[] = ["/usr/bin/env", "node", installed.program, "start", "--no-guide"];

const inherited = /^(XDG_(CONFIG|DATA|STATE)_HOME|NODE_EXTRA_CA_CERTS|(HTTPS?|ALL|NO)_PROXY)$/i;

/** A service inherits nothing from the shell, so what Sayso reads from the environment is written down. */
export function serviceEnvironment(home: Home): [string, string][] {
  const folders = [...(process.env.PATH ?? "").split(delimiter), dirname(process.execPath)];
  // npm puts each enclosing project's own programs first on the PATH of a script.
  const lasting = folders.filter((folder) => folder.startsWith("/") && !folder.endsWith("/node_modules/.bin"));
  return [
    ["PATH", [...new Set(lasting)].join(delimiter)],
    ["SAYSO_HOME", home.folder],
    ...Object.entries(process.env).filter(
      (entry): entry is [string, string] => inherited.test(entry[0]) || settingsPathVariables.includes(entry[0]),
    ),
  ];
}

export async function runOrThrow(program: string, ...words: string[]): Promise<void> {
  await promisify(execFile)(program, words).catch((error: NodeJS.ErrnoException & { stderr?: string }) => {
    const cause = error.code === "ENOENT" ? "it is not installed" : error.stderr?.trim() || error.message;
    throw new SaysoError(`${[program, ...words].join(" ")} failed: ${cause}`);
  });
}
