import type { ChildProcessByStdio } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { basename } from "node:path";
import { type Readable, Transform, type TransformCallback, type Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import spawn from "cross-spawn";
import { messageOf, oneLine } from "../../../shared/text.ts";
import type { Caller } from "../../client/caller.ts";
import { SaysoError } from "../../client/error.ts";
import { Conversation } from "./conversation.ts";

const NEWLINE = 0x0a;
/** A program that the agent left running may hold its output open, and must not keep the editor waiting. */
const LAST_OUTPUT_MS = 1000;

/**
 * One direction of a stream of JSON lines. Each line is forwarded byte for byte, unless `passes` rejects it. Whatever
 * is not JSON is always forwarded.
 */
class LineFilter extends Transform {
  readonly #passes: (message: unknown) => boolean;
  #partial: Buffer[] = [];
  #flushed = false;

  constructor(passes: (message: unknown) => boolean) {
    super();
    this.#passes = passes;
  }

  /** Only whole lines go out, so this one cannot land inside another. */
  insert(message: object): void {
    if (!this.#flushed) this.push(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  override _transform(chunk: Buffer, _encoding: BufferEncoding, done: TransformCallback): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      this.#forward(Buffer.concat([...this.#partial.splice(0), chunk.subarray(start, end + 1)]));
      start = end + 1;
    }
    if (start < chunk.length) this.#partial.push(chunk.subarray(start));
    done();
  }

  override _flush(done: TransformCallback): void {
    this.#flushed = true;
    if (this.#partial.length > 0) this.#forward(Buffer.concat(this.#partial));
    done();
  }

  #forward(line: Buffer): void {
    let message: unknown;
    try {
      message = JSON.parse(line.toString());
    } catch {
      this.push(line);
      return;
    }
    const batch: unknown[] = Array.isArray(message) ? message : [message];
    const kept = batch.filter(this.#passes);
    if (kept.length === batch.length) this.push(line);
    else if (kept.length > 0) this.push(`${JSON.stringify(kept)}\n`);
  }
}

/** Runs the agent between this process's standard input and output, and resolves to its exit status. */
export async function proxy(client: Caller, program: string, args: string[]): Promise<number> {
  const agent = spawn(program, args, {
    stdio: ["pipe", "pipe", "inherit"],
    // An agent that also has Sayso's plugin would otherwise raise each card twice.
    env: { ...process.env, SAYSO_ACP: "1" },
  }) as ChildProcessByStdio<Writable, Readable, null>;
  const toAgent: LineFilter = new LineFilter((message) => conversation.fromEditor(message));
  const toEditor: LineFilter = new LineFilter((message) => conversation.fromAgent(message));
  const conversation = new Conversation(
    client,
    { name: oneLine(basename(program), 40), args },
    {
      toAgent: (message) => toAgent.insert(message),
      toEditor: (message) => toEditor.insert(message),
    },
  );
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) process.on(signal, () => agent.kill(signal));

  // A broken pipe means that one end has gone, and the agent's exit reports that.
  pipeline(process.stdin, toAgent, agent.stdin).catch(() => {});
  const output = pipeline(agent.stdout, toEditor, process.stdout, { end: false }).catch(() => {});
  const [code, signal] = await once(agent, "exit").catch((error) => {
    const cause = error.code === "ENOENT" ? "it is not on the PATH that the editor gave" : messageOf(error);
    throw new SaysoError(
      `Could not start ${program}: ${cause}. Name it by its absolute path in the editor's settings.`,
    );
  });
  await Promise.race([output, sleep(LAST_OUTPUT_MS)]);
  await conversation.end();
  await new Promise((flushed) => process.stdout.write("", flushed));
  return code ?? 128 + constants.signals[signal as NodeJS.Signals];
}
