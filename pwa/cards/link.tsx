import type { VNode } from "preact";
import { isLoopback } from "../../shared/url.ts";
import { GuardedButton } from "../parts/button.tsx";
import { Notice, parseUrl, Quote, Url } from "../parts/panel.tsx";
import { shown } from "../parts/visible.tsx";
import { useDraft } from "../state/drafts.ts";
import { AnswerButton, type CardProps, Frame } from "./frame.tsx";

function touchesLoopback(url: URL): boolean {
  return [url.href, ...url.searchParams.values()].some((text) => parseUrl(text) && isLoopback(text));
}

export function LinkCard({ answering, body }: CardProps<"link">): VNode {
  const url = parseUrl(body.url);
  const page = url && ["http:", "https:"].includes(url.protocol) ? url : undefined;
  const [isOpened, setOpened] = useDraft(answering.key, "opened", false);
  const openButton = page && (
    <GuardedButton
      look={isOpened ? "quiet" : "primary"}
      onPress={() => {
        open(page, "_blank", "noopener,noreferrer");
        setOpened(true);
      }}
    >
      Open
    </GuardedButton>
  );
  const doneButton = (
    <AnswerButton answering={answering} kind="done" look={isOpened ? "primary" : "quiet"}>
      {isOpened ? "Done" : "Already done"}
    </AnswerButton>
  );
  const footer = (
    <>
      {isOpened ? openButton : doneButton}
      <div class="buttons">
        <AnswerButton answering={answering} kind="decline">
          Decline
        </AnswerButton>
        {isOpened ? doneButton : openButton}
      </div>
    </>
  );
  return (
    <Frame answering={answering} title="Open a page" stage={isOpened ? "opened" : undefined} footer={footer}>
      <Quote label={`The MCP server ${body.server} asks`} text={body.message || "(no message)"} />
      <div class="panel">
        <Url url={body.url} />
      </div>
      {!page && (
        <Notice tone="danger" title="Not a web page">
          <p>Sayso opens only http and https addresses.</p>
        </Notice>
      )}
      {page && touchesLoopback(page) && (
        <Notice tone="warning" title="This sign-in returns to localhost">
          <p>It can finish only in a browser on {shown(answering.link.desktop.name)}.</p>
        </Notice>
      )}
    </Frame>
  );
}
