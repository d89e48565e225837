import type { Body, FileDiff } from "../../../shared/card.ts";
import type { PastRequest } from "../../../shared/query.ts";
import { secretName } from "../cards/line.ts";
import { isLargerThan } from "../cards/size.ts";
import { MASK, maskValue } from "../secrets.ts";

const PAST_REQUEST_BYTES = 64 * 1024;

const TOO_LARGE: PastRequest = {
  body: { kind: "notice", title: "Too large to keep", message: "The history keeps only requests of up to 64 KiB." },
  flags: [],
};

const withoutContent = (file: FileDiff): FileDiff => ({
  ...file,
  hunks: [],
  detail: "The history does not keep a change to credentials.",
});

/** A key spans many lines, so it cannot be masked line by line. */
function holdsPrivateKey({ hunks }: FileDiff): boolean {
  return hunks.some(({ lines }) => lines.some((line) => /-----(BEGIN|END) [A-Z ]*PRIVATE KEY/.test(line)));
}

function withoutCredentials(body: Body, isFlagged: boolean): Body {
  if (!("arguments" in body)) return body;
  const masked = body.arguments.map(({ name, value }) => ({ name, value: secretName.test(name) ? MASK : value }));
  if (body.kind !== "edit") return { ...body, arguments: masked };
  const files = body.files.map((file) => (isFlagged || holdsPrivateKey(file) ? withoutContent(file) : file));
  return { ...body, arguments: isFlagged ? [] : masked, files };
}

/** What the history keeps of a request. `answers` are the secret answers that its run was given. */
export function pastRequest({ body, flags, says, asked }: PastRequest, answers?: readonly string[]): PastRequest {
  if (isLargerThan({ body, flags, says }, PAST_REQUEST_BYTES)) return TOO_LARGE;
  const isFlagged = flags.some(({ kind }) => kind === "credentials");
  return maskValue({ body: withoutCredentials(body, isFlagged), flags, says, asked }, answers);
}
