import type { Flag } from "../../shared/card.ts";
import type { Mode, Scope } from "../../shared/mode.ts";
import type { Disk, Place } from "../../shared/place.ts";
import type { Child } from "../../shared/socket.ts";
import type { Config } from "./config.ts";

/** What a grant covers, as plain JSON. Paths are real. */
export type Covering = (
  | { type: "command"; command: string; folder: string }
  | { type: "families"; prefixes: string[][] }
  | { type: "files" | "folders"; of: "edit" | "read"; paths: string[] }
  | { type: "host"; host: string }
  | { type: "tool"; tool: string; server?: string }
  | { type: "server"; server: string }
  | { type: "all"; of: "command" | "edit" }
) & { leavesSandbox?: boolean };

export interface Grant {
  id: string;
  scope: Scope;
  covering: Covering;
}

export interface Context {
  mode: Mode;
  gated: boolean;
  config: Config;
  /** Why config.json cannot be read. Nothing is then allowed unasked, and `config` is the last good one. */
  broken?: string;
  /** Those of this session and this project. */
  grants: readonly Grant[];
  place: Place;
  /** Each verdict takes a fresh glance. */
  disk: { glance(): Disk };
  /** The child that asks, after its ancestors. */
  lineage?: readonly Child[];
  /** In a gated run, a file's fingerprint when the run last read or wrote it. */
  reads?: (realPath: string) => string | undefined;
}

/** A flag as the gate raises it. `targets` are the real paths that a delete names, for `explainFlags` to look into. */
export interface RaisedFlag extends Flag {
  targets?: string[];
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
  /** Why a device gets no Allow. */
  deskOnly?: string;
}
