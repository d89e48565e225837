import type { ComponentChild, VNode } from "preact";
import type { Body, Card, Flag } from "../../shared/card.ts";
import { grouped, oneLine } from "../../shared/text.ts";
import { ownName } from "../../shared/tool.ts";
import { InBatches } from "../parts/batched.tsx";
import { Icon } from "../parts/icon.tsx";
import { Notice, Prose, Url } from "../parts/panel.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { EditedFiles } from "./diff.tsx";

type CallBody = Extract<Body, { kind: "command" | "edit" | "tool" | "notice" }>;

/** Whether a request's line is code, such as a command or a path, and not a sentence. */
export const lineIsCode = ({ kind }: { kind: string }): boolean =>
  kind === "command" || kind === "edit" || kind === "tool";

/** A command this short leaves its flags on the first screen, so it can come before them. */
const isShort = (command: string): boolean => command.length <= 140 && command.split("\n").length <= 3;

/** The server has a line of its own, so its prefix is left out. */
function toolName({ tool, server }: Extract<Body, { kind: "tool" }>): string {
  return server ? ownName(tool, server) : tool;
}

/** A card, or a past request from the history. */
type Flagged = Pick<Card, "flags" | "leavesSandbox" | "consequences">;

type Warning = Omit<Flag, "kind">;

/** The class that draws a flag in its colour. */
export const flagTone = ({ colour }: Pick<Flag, "colour">): string => (colour === "amber" ? "warning" : "danger");

/** A call's own flags, and those of the scripts that it would run. */
export function warningsOf({ flags, consequences = [] }: Flagged): Warning[] {
  const ofScripts = consequences.flatMap(({ warnings = [] }) => warnings);
  return [...flags, ...ofScripts.map((warning) => ({ ...warning, label: `In its script: ${warning.label}` }))];
}

/** Where the two colours overlap, red is drawn. */
function withFlaggedParts(command: string, flags: Flag[]): ComponentChild[] {
  const edges = [...new Set([0, ...flags.flatMap(({ span = [] }) => span)])].sort((a, b) => a - b);
  const parts: { text: string; tone?: string }[] = [];
  for (const [index, start] of edges.entries()) {
    const tones = flags.filter(({ span }) => span && span[0] <= start && start < span[1]).map(flagTone);
    const part = { text: command.slice(start, edges[index + 1]), tone: tones.includes("danger") ? "danger" : tones[0] };
    const last = parts.at(-1);
    if (last && last.tone === part.tone) last.text += part.text;
    else parts.push(part);
  }
  return parts.map(({ text, tone }) => (tone ? <mark class={tone}>{shown(text)}</mark> : shown(text)));
}

function FlagPanel({ tone, warnings, command }: { tone: string; warnings: Warning[]; command?: string }): VNode | null {
  const own = warnings.filter((warning) => flagTone(warning) === tone);
  if (own.length === 0) return null;
  return (
    <div class={`panel flags ${tone}`}>
      {own.map(({ label, detail, span, files, moreFiles }) => (
        <div class="stack">
          <h2>
            {tone === "danger" && <Icon name="bad" />}
            <span>{shown(label)}</span>
          </h2>
          <Prose text={detail} />
          {command && span && <p class="mono">{oneLine(command.slice(...span))}</p>}
          {files && files.length > 0 && (
            <details>
              <summary>Which files</summary>
              {files.map((file) => (
                <p class="mono">{shown(file)}</p>
              ))}
              {moreFiles ? <p>and {grouped(moreFiles)} more</p> : null}
            </details>
          )}
        </div>
      ))}
    </div>
  );
}

/** `command` is given when it is long, so that each flag can quote the part that it is about. */
function Risks({ card, command }: { card: Flagged; command?: string }): VNode {
  const warnings = warningsOf(card);
  return (
    <>
      <FlagPanel tone="danger" warnings={warnings} command={command} />
      <FlagPanel tone="warning" warnings={warnings} command={command} />
      {card.leavesSandbox && (
        <Notice tone="warning" title="Leaves the sandbox">
          <p>This call runs outside the agent's sandbox.</p>
        </Notice>
      )}
    </>
  );
}

function Arguments({ all }: { all: { name: string; value: string }[] }): VNode | null {
  if (all.length === 0) return null;
  const draw = ({ name, value }: (typeof all)[number]): VNode => (
    <div>
      <dt class="label">{shown(name)}</dt>
      <dd class="code">{value ? shown(value) : <span class="mark">empty</span>}</dd>
    </div>
  );
  return (
    <dl class="stack arguments">
      <InBatches items={all} size={50} draw={(batch) => batch.map(draw)} />
    </dl>
  );
}

export function CallBody({ card, body }: { card: Flagged; body: CallBody }): VNode {
  switch (body.kind) {
    case "command":
      return (
        <>
          {!isShort(body.command) && <Risks card={card} command={body.command} />}
          <div class="panel">
            <p class="label">in {dotted(body.folder)}</p>
            <pre class="code command">{withFlaggedParts(body.command, card.flags)}</pre>
            <Arguments all={body.arguments} />
          </div>
          {isShort(body.command) && <Risks card={card} />}
        </>
      );
    case "edit":
      return (
        <>
          <Risks card={card} />
          <EditedFiles files={body.files} />
          {body.arguments.length > 0 && (
            <div class="panel">
              <Arguments all={body.arguments} />
            </div>
          )}
        </>
      );
    case "tool":
      return (
        <>
          <Risks card={card} />
          <div class="panel">
            {body.server && <p class="label">MCP server {dotted(body.server)}</p>}
            {body.url ? <p class="label">{shown(body.tool)}</p> : <h2 class="mono">{shown(toolName(body))}</h2>}
            {body.url && <Url url={body.url} />}
            <Arguments all={body.arguments} />
          </div>
        </>
      );
    case "notice":
      return (
        <div class="panel">
          <Prose text={body.message} />
        </div>
      );
  }
}
