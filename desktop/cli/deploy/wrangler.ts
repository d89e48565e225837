import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import spawn from "cross-spawn";
import { parse as parseToml } from "smol-toml";
import * as v from "valibot";
import configuration from "../../../wrangler.toml?raw";
import { SaysoError } from "../../client/error.ts";
import { installed } from "../installed.ts";
import { isInteractive, say } from "../terminal/output.ts";

const [major = 0, minor = 0] = process.versions.node.split(".").map(Number);

/** Only a current wrangler can deploy without an account, and it needs Node 22.19. */
export const canDeployTemporarily: boolean = major > 22 || (major === 22 && minor >= 19);

/** 4.86.0 is the last release that runs on Node 20. */
const WRANGLER = canDeployTemporarily ? "wrangler@4.173.1" : "wrangler@4.86.0";

/** Cloudflare's code for an upload to an account that has no workers.dev subdomain yet. */
const NO_SUBDOMAIN = 10063;

const ReportLine = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ type: v.string(), targets: v.optional(v.array(v.string())), code: v.optional(v.number()) }),
);

const TemporaryAccount = v.object({
  account: v.object({ id: v.string(), apiToken: v.string(), expiresAt: v.string() }),
  claim: v.object({ url: v.string(), expiresAt: v.string() }),
});
type TemporaryAccount = v.InferOutput<typeof TemporaryAccount>;

interface Report {
  succeeded: boolean;
  /** The addresses that it deployed to. */
  targets: string[];
  errorCode?: number;
}

async function run(folder: string, words: string[], env: NodeJS.ProcessEnv = {}): Promise<Report> {
  const report = join(folder, "report.jsonl");
  writeFileSync(report, "");
  const quiet = { WRANGLER_SEND_METRICS: "false", WRANGLER_NO_SKILLS_UPDATE_PROMPTS: "true" };
  // wrangler has the terminal, since it may ask about terms, signing in, an account or a workers.dev subdomain.
  const child = spawn("npx", ["--yes", WRANGLER, ...words, "--config", "wrangler.toml"], {
    cwd: folder,
    stdio: "inherit",
    env: { ...process.env, ...quiet, WRANGLER_OUTPUT_FILE_PATH: report, ...env },
  });
  // Ctrl+C ends wrangler, and we must outlive it to delete the key from the folder.
  const forward = (signal: NodeJS.Signals): void => void child.kill(signal);
  process.on("SIGINT", forward).on("SIGTERM", forward);
  const [status] = await once(child, "exit")
    .catch(() => {
      throw new SaysoError("Deploying needs npx, which comes with npm, and it is not on the PATH.");
    })
    .finally(() => process.off("SIGINT", forward).off("SIGTERM", forward));
  const lines = readFileSync(report, "utf8")
    .split("\n")
    .map((line) => v.safeParse(ReportLine, line))
    .flatMap((line) => (line.success ? [line.output] : []));
  return {
    succeeded: status === 0,
    targets: lines.flatMap(({ type, targets }) => (type === "deploy" && targets) || []),
    errorCode: lines.find(({ type }) => type === "command-failed")?.code,
  };
}

/** wrangler writes beside what it deploys, and the install may be read-only, so it works on a private copy. */
async function inTemporaryCopy<T>(
  toml: string,
  secrets: Record<string, string>,
  work: (folder: string) => Promise<T>,
): Promise<T> {
  say("Running wrangler, Cloudflare's own tool. The first time, npx downloads it.");
  const folder = mkdtempSync(join(tmpdir(), "sayso-deploy-"));
  try {
    // Cloudflare compresses files itself.
    const filter = (path: string): boolean => !path.endsWith(".br");
    for (const part of ["worker", "app"]) {
      cpSync(join(installed.folder, "dist", part), join(folder, "dist", part), { recursive: true, filter });
    }
    writeFileSync(join(folder, "wrangler.toml"), toml);
    // In a file, since other users can read a command line.
    writeFileSync(join(folder, "secrets.json"), JSON.stringify(secrets), { mode: 0o600 });
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

const deployWords = (name: string): string[] => ["deploy", "--name", name, "--secrets-file", "secrets.json"];

function failure(fix: string): SaysoError {
  return new SaysoError(`wrangler did not finish; its reason is above. Sayso's settings are unchanged.\n${fix}`);
}

export const CHOOSE_SUBDOMAIN =
  "Choose a workers.dev subdomain under Workers & Pages in Cloudflare's dashboard, then run: sayso deploy";

/** Deploys to the account that wrangler is signed in to, and gives the addresses that it reports. */
export function deployToAccount(name: string, flags: string[], secrets: Record<string, string>): Promise<string[]> {
  return inTemporaryCopy(configuration, secrets, async (folder) => {
    const deploy = (): Promise<Report> => run(folder, [...deployWords(name), ...flags]);
    let report = await deploy();
    // Before 4.112, `deploy` uploads before it asks for a subdomain: https://github.com/cloudflare/workers-sdk/issues/14494
    if (report.errorCode === NO_SUBDOMAIN && isInteractive()) {
      say(
        "This account needs a workers.dev subdomain. wrangler asks for one, and then says that the Worker is missing.",
      );
      await run(folder, ["triggers", "deploy", "--name", name]);
      say("Deploying again.");
      report = await deploy();
    }
    if (report.succeeded) return report.targets;
    if (report.errorCode === NO_SUBDOMAIN) throw failure(CHOOSE_SUBDOMAIN);
    throw failure("If you cannot sign in with a browser, set CLOUDFLARE_API_TOKEN.");
  });
}

/** wrangler gives the claim's link and deadline exactly only in this file. It prefers ~/.wrangler where that exists. */
function readTemporaryAccount(configHome: string): TemporaryAccount {
  const parent = existsSync(join(homedir(), ".wrangler")) ? homedir() : configHome;
  const text = readFileSync(join(parent, ".wrangler", "wrangler-temporary-account.toml"), "utf8");
  return v.parse(TemporaryAccount, parseToml(text));
}

/** Deploys to a new temporary account. wrangler has the person type their acceptance of Cloudflare's terms. */
export function deployToTemporaryAccount(
  name: string,
  secrets: Record<string, string>,
): Promise<TemporaryAccount & { targets: string[] }> {
  if (!canDeployTemporarily) {
    throw new SaysoError(
      `A temporary deployment needs Node 22.19 or later, and this is ${process.versions.node}.\n` +
        "Upgrade Node, or run: sayso start --tunnel cloudflared",
    );
  }
  if (!isInteractive()) {
    throw new SaysoError("Run this on a terminal. Without one, wrangler would accept Cloudflare's terms for you.");
  }
  const [withoutRateLimits = ""] = configuration.split("\n# Rate limits");
  return inTemporaryCopy(withoutRateLimits, secrets, async (folder) => {
    const { succeeded, targets } = await run(folder, [...deployWords(name), "--temporary"], {
      // wrangler refuses --temporary when it is signed in, so it is shown no login. The person's own is left alone.
      XDG_CONFIG_HOME: folder,
      CLOUDFLARE_API_TOKEN: undefined,
      CLOUDFLARE_API_KEY: undefined,
      CLOUDFLARE_ACCOUNT_ID: undefined,
      // In CI, wrangler accepts the terms without asking.
      CI: "false",
    });
    if (succeeded) return { ...readTemporaryAccount(folder), targets };
    throw failure("Try again in a few minutes. To use a Cloudflare account of your own, run: sayso deploy");
  });
}
