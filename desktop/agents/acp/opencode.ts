import { isCall } from "../../../shared/request.ts";
import { Arguments } from "../../../shared/tool.ts";
import { read } from "../core/payload.ts";
import { deskOnly } from "./call.ts";
import type { ToolCall } from "./messages.ts";
import type { Dialect } from "./prompt.ts";

// opencode's request has only part of its call. The rest is in an update, which may come a moment later.

/** Whether a request says too little without the update that says its call is in progress. */
function isIncomplete(asked: ToolCall, announced: ToolCall | undefined): boolean {
  return asked.kind !== "edit" && asked.kind !== "fetch" && announced?.status !== "in_progress";
}

/** A request to leave the project has no kind, and may be the only one for its call. So it is shown as that call. */
function wholeCall(asked: ToolCall, announced: ToolCall | undefined): ToolCall {
  const input = { ...read(Arguments, asked.rawInput) };
  const leavesProject = asked.kind === "other" && announced !== undefined;
  const kind = leavesProject ? announced.kind : asked.kind;
  // A command runs in `workdir`. The model may write a `cwd` too, which opencode passes on and never uses.
  if (kind === "execute") delete input.cwd;
  const locations = leavesProject && announced.locations?.length ? announced.locations : asked.locations;
  return { ...asked, kind, locations, rawInput: input };
}

export const opencodeDialect: Dialect = {
  isIncomplete,
  request({ toolCall: asked }, { announced, readCall }) {
    const call = wholeCall(asked, announced);
    if (isIncomplete(asked, announced)) return deskOnly(call, "The agent has not said all that this call does.");
    const request = readCall(call);
    const forced = "opencode's own check asks, as it does before going outside the project.";
    return isCall(request) && call.kind !== asked.kind ? { ...request, forced } : request;
  },
};
