import type { Body } from "../../../shared/card.ts";
import { type Place, pathsOf, shownPath } from "../../../shared/place.ts";
import type { Request } from "../../../shared/request.ts";
import { firstLine, oneLine } from "../../../shared/text.ts";
import { ownName, serverIn } from "../../../shared/tool.ts";
import { isLargerThan } from "./size.ts";

const MAX_PATHS = 20;
const MAX_ARGUMENTS = 12;
const VALUE_LENGTH = 60;
/** A line goes into notifications and the history, where a secret must not. */
export const secretName =
  /pass(word|wd|phrase)|secret|token|credential|authorization|cookie|(api|private|access)[-_ ]?key/i;

function shortValue(name: string, value: unknown): string {
  if (secretName.test(name)) return "•••";
  if (typeof value === "string") return oneLine(value, VALUE_LENGTH);
  if (isLargerThan(value, 4 * VALUE_LENGTH)) return Array.isArray(value) ? "[…]" : "{…}";
  return oneLine(JSON.stringify(value, (key, inner) => (secretName.test(key) ? "•••" : inner)) ?? "", VALUE_LENGTH);
}

/** The arguments tell two calls of one tool apart. */
function withArguments(name: string, input: Record<string, unknown> = {}): string {
  const names = Object.keys(input).slice(0, MAX_ARGUMENTS);
  return names.length > 0
    ? `${name} (${names.map((each) => `${each}: ${shortValue(each, input[each])}`).join(", ")})`
    : name;
}

function summary(request: Request, place: Place): string {
  const paths = (named: string[]): string =>
    [...new Set(named)]
      .slice(0, MAX_PATHS)
      .map((path) => shownPath(path, place))
      .join(", ");
  switch (request.kind) {
    case "command":
      return request.command;
    case "edit": {
      const verb = request.changes.every(({ type }) => type === "delete") ? "Delete" : "Edit";
      return `${verb} ${paths(request.changes.flatMap(pathsOf))}`;
    }
    case "read":
      return `${request.tool} ${paths(request.paths)}`;
    case "webSearch":
      return `Search the web: ${request.query}`;
    case "fetch":
      return `Fetch ${request.url}`;
    case "tool": {
      const server = serverIn(request.tool);
      return withArguments(server ? `${server}: ${ownName(request.tool, server)}` : request.tool, request.input);
    }
    case "child":
      return `Start a child agent: ${request.task}`;
    case "plan":
      return `Plan: ${firstLine(request.plan)}`;
    case "question":
      return request.questions[0]?.text ?? "";
    case "form":
    case "link":
      return `${request.server}: ${request.message}`;
    case "notice":
      return request.title;
  }
}

/** The request in one short line. */
export function lineOf(request: Request, place: Place): string {
  return oneLine(summary(request, place));
}

export function kindOf({ kind }: Request): Body["kind"] {
  return kind === "read" || kind === "webSearch" || kind === "fetch" || kind === "child" ? "tool" : kind;
}
