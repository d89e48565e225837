import type { Mode } from "../../shared/mode.ts";
import type { Disk, Place } from "../../shared/place.ts";
import type { Child } from "../../shared/socket.ts";
import type { Config } from "./config.ts";
import type { RaisedFlag } from "./flags/flag.ts";
import type { Grant } from "./grants/permission.ts";

export interface Context {
  mode: Mode;
  gated: boolean;
  config: Config;
  /** Why config.json cannot be read. Every call then asks, and `config` is the last good one. */
  broken?: string;
  /** The grants of this session and this project. */
  grants: readonly Grant[];
  place: Place;
  /** Each verdict looks at the disk afresh, and then sees no later change. */
  disk: { snapshot(): Disk };
  /** The temporary paths that this run's allowed calls created. */
  ownTemporaryPaths?: readonly string[];
  /** The child that asks, after its ancestors. */
  lineage?: readonly Child[];
  /** In a gated run, a file's fingerprint when the run last read or wrote it. */
  reads?: (realPath: string) => string | undefined;
}

/** One program that a command starts, for whoever looks up what it would do. */
export interface ParsedCommand {
  /** Its plain name, such as `git`. It is empty when it cannot be known. */
  program: string;
  words: string[];
  /** The words sorted as the program would sort them. Subcommands are among the operands, under their usual names. */
  operands: string[];
  options: { name: string; value?: string }[];
  /** Whether the words are just what the program will get: none has an expansion or a glob, and no variable is set for it. */
  isExact: boolean;
  /** Whether its part is known to change a file, as by a redirection. */
  writesFiles: boolean;
  /** The real folder that it runs in. There is none if that cannot be known, or is on another machine. */
  folder?: string;
  /** The position of its part in the command. */
  span: [number, number];
}

export interface PartVerdict {
  verdict: "allow" | "ask" | "deny";
  by: "guardrail" | "rule" | "grant" | "mode";
  reason: string;
}

export interface Verdict extends PartVerdict {
  flags: RaisedFlag[];
  /** The ids of the grants that allowed the call. */
  grants: string[];
  /** Each part of a command, with its own verdict. */
  parts: (PartVerdict & { text: string })[];
  /** Every program that a command starts, in order, also through wrappers. */
  commands: ParsedCommand[];
  /** The temporary paths that the call would create. The run may later delete these with no red flag. */
  newTemporaryPaths: string[];
  /** Why only the desk can allow it. */
  deskOnly?: string;
}
