import type { Body, Card, FileDiff, Hunk } from "../../../shared/card.ts";
import type { ChangedFile, Consequence } from "../../../shared/changes.ts";
import { duration, grouped, visible } from "../../../shared/text.ts";
import { projectAndBranch } from "../runs.ts";
import { inline, paint, type Style } from "../terminal/output.ts";

/** Every line that an agent wrote is prefixed with a bar, so that none can pass for one of Sayso's own. */
function quoted(text: string, style?: Style): string[] {
  const lines = visible(text).replace(/\n$/, "").split("\n");
  return lines.map((line) => `${paint("dim", "│")} ${style ? paint(style, line) : line}`);
}

function section(title: string, text: string | undefined, style?: Style): string[] {
  return text === undefined ? [] : [paint("dim", inline(title)), ...quoted(text, style)];
}

function hunkLines(hunks: Hunk[]): string[] {
  const styles: Record<string, Style> = { "+": "green", "-": "red" };
  return hunks.flatMap(({ oldStart, newStart, lines }) => [
    paint("cyan", `@@ -${oldStart} +${newStart} @@`),
    ...lines.flatMap((line) => quoted(line, styles[line.charAt(0)])),
  ]);
}

function fileLines({ path, via, movedTo, status, hunks, detail }: FileDiff): string[] {
  const notes = [status, via && `named as ${via}`, movedTo && `moved to ${movedTo}`].filter(Boolean).join(", ");
  return [paint("bold", inline(`${path} (${notes})`)), ...(detail ? quoted(detail) : []), ...hunkLines(hunks)];
}

function bodyLines(body: Body): string[] {
  switch (body.kind) {
    case "command":
      return section(`Run, in ${body.folder}`, body.command, "bold");
    case "edit":
      return body.files.flatMap(fileLines);
    case "tool":
      return [...section("Server", body.server), ...section("Tool", body.tool, "bold"), ...section("URL", body.url)];
    case "plan":
      return [
        ...section("Plan", body.plan),
        ...(body.changes ? [paint("dim", "Changed since the last plan"), ...hunkLines(body.changes)] : []),
        inline(body.leadsTo),
      ];
    case "question":
      return body.questions.flatMap(({ header, text, options }) => [
        ...section(header ?? "Question", text, "bold"),
        ...options.flatMap(({ label, description, preview }) => [
          ...quoted(`• ${label}${description ? `: ${description}` : ""}`),
          ...(preview ? quoted(preview, "dim") : []),
        ]),
      ]);
    case "form":
      return [
        ...section(`${body.server} asks`, body.message),
        ...body.fields.flatMap(({ title, description }) =>
          quoted(`• ${title}${description ? `: ${description}` : ""}`),
        ),
      ];
    case "link": {
      const { host } = URL.canParse(body.url) ? new URL(body.url) : { host: "" };
      const title =
        /^https?:/i.test(body.url) && host ? `Open this yourself. It leads to ${host}` : "Not a web address";
      return [...section(`${body.server} asks`, body.message), ...section(title, body.url, "cyan")];
    }
    case "notice":
      return section(body.title, body.message);
  }
}

function consequenceLines({
  title,
  loses,
  detail,
  files = [],
  moreFiles,
  commits = [],
  moreCommits,
  script,
  warnings = [],
}: Consequence): string[] {
  const more = (moreFiles ?? 0) + (moreCommits ?? 0);
  const counts = ({ added, removed }: ChangedFile): string => (added === undefined ? "" : `, +${added} −${removed}`);
  return [
    paint(loses ? "red" : "bold", inline(title)),
    ...(script === undefined ? [] : quoted(script)),
    ...files.map((file) => `    ${inline(file.path)} (${file.status}${counts(file)})`),
    ...commits.map(({ hash, subject }) => `    ${hash} ${inline(subject)}`),
    ...(more > 0 ? [`    and ${grouped(more)} more`] : []),
    ...(detail ? [paint("dim", inline(detail))] : []),
    ...warnings.map((warning) =>
      paint(colourOf(warning), inline(`! In the script: ${warning.label}: ${warning.detail}`)),
    ),
  ];
}

const colourOf = ({ colour }: { colour?: string }): Style => (colour === "amber" ? "yellow" : "red");

/** The whole card. Its flags come last, where a long request cannot scroll them away from the choices. */
export function printCard(card: Card): void {
  const { run, body, flags } = card;
  const agent = run.child ? `${run.agent} › ${run.child}` : run.agent;
  const waited = duration(Date.now() - card.raisedAt);
  const lines = [
    "",
    paint(
      "bold",
      inline([run.title, projectAndBranch(run), agent, `${run.mode} mode`, waited].filter(Boolean).join(" · ")),
    ),
    ...(card.renewed ? [paint("yellow", inline(card.renewed))] : []),
    ...section("You asked", card.asked),
    ...section("Just before, the agent said", card.before?.words),
    ...section("The agent says", card.says),
    ...bodyLines(body),
    ...("arguments" in body ? body.arguments.flatMap(({ name, value }) => section(`Argument ${name}`, value)) : []),
    ...(card.consequences ?? []).flatMap(consequenceLines),
    ...(card.leavesSandbox ? [paint("yellow", "! This call leaves the agent's sandbox.")] : []),
    ...flags.flatMap(({ label, detail, files = [], moreFiles, colour }) => [
      paint(colourOf({ colour }), inline(`! ${label}: ${detail}`)),
      ...files.map((file) => `    ${inline(file)}`),
      ...(moreFiles ? [`    and ${grouped(moreFiles)} more`] : []),
    ]),
    ...(card.hint ? [paint("dim", inline(card.hint))] : []),
  ];
  console.log(lines.join("\n"));
}
