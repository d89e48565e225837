import type { VNode } from "preact";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import type { PastRequest } from "../../shared/query.ts";
import { CallBody } from "../cards/call-body.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Prose, Quote, Url } from "../parts/panel.tsx";
import { QueryStatus } from "../parts/query-status.tsx";
import { dotted } from "../parts/visible.tsx";
import { useQuery } from "../state/query.ts";

/** A past request, read-only. The history holds no answer to a question or a form. */
function Body({ request }: { request: PastRequest }): VNode {
  const { body } = request;
  switch (body.kind) {
    case "command":
    case "edit":
    case "tool":
    case "notice":
      return <CallBody card={request} body={body} />;
    case "plan":
      return <Markdown source={body.plan} />;
    case "question":
      return (
        <>
          {body.questions.map(({ text, options }) => (
            <div class="panel">
              <Prose text={text} />
              {options.length > 0 && <p class="label">{dotted(...options.map(({ label }) => label))}</p>}
            </div>
          ))}
        </>
      );
    default:
      return (
        <div class="panel">
          {"server" in body && <p class="label">MCP server {dotted(body.server)}</p>}
          <Prose text={body.message} />
          {body.kind === "form" && <p class="label">{dotted(...body.fields.map(({ title }) => title))}</p>}
          {body.kind === "link" && <Url url={body.url} />}
        </div>
      );
  }
}

/** The whole request that a line of the history is about, fetched from the desktop. */
export function RequestDetails({ link, number }: { link: DeviceLink; number: number }): VNode {
  const state = useQuery(link, { type: "pastRequest", number });
  const request = state.reply?.request;
  if (!state.reply) return <QueryStatus state={state} what="The whole request" />;
  if (!request) return <p class="label">The details of this request are not stored.</p>;
  return (
    <>
      <Body request={request} />
      <Quote label="The agent said" text={request.says} />
      <Quote label="You asked" text={request.asked} />
    </>
  );
}
