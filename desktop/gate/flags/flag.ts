import type { Flag } from "../../../shared/card.ts";
import type { Permission } from "../grants/permission.ts";

const labels: Record<Flag["kind"], string> = {
  irreversible: "Irreversible",
  deletes: "Deletes files",
  root: "Runs as root",
  publishes: "Publishes",
  downloadedCode: "Runs downloaded code",
  credentials: "Reads credentials",
  outside: "Outside the workspace",
  plantsCode: "Plants code",
  gate: "Touches the gate",
};

/** A flag as the gate raises it. For a delete, `targets` are the real paths that it names, which the card then counts. */
export interface RaisedFlag extends Flag {
  colour: "red" | "amber";
  targets?: string[];
  /** The delete takes whole folders. */
  recursive?: boolean;
  /** The path to one target goes through an earlier one. If that has gone by then, the later target stays. */
  mayMissSome?: boolean;
}

export interface PartFlag extends RaisedFlag {
  /** Exactly what was flagged, so that a rule for one danger does not let another through. */
  cause: string;
  /** For an amber flag, the narrowest permission that covers it. With none, only a grant of the exact command does. */
  needs?: Permission;
}

export function raise(kind: Flag["kind"], detail: string, cause = detail): PartFlag {
  return { kind, colour: kind === "outside" ? "amber" : "red", label: labels[kind], detail, cause: `${kind} ${cause}` };
}

export function isRed({ colour }: RaisedFlag): boolean {
  return colour === "red";
}

/** A cause that ends in a colon names no file, and so stands for any: the flag of `rm` includes that of `rm notes.txt`. */
export function includesFlag(flags: readonly PartFlag[], { cause }: PartFlag): boolean {
  return flags.some((each) => each.cause === cause || (each.cause.endsWith(":") && cause.startsWith(each.cause)));
}
