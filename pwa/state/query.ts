import { useEffect, useState } from "preact/hooks";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import type { Query, ReplyTo } from "../../shared/query.ts";
import { messageOf } from "../../shared/text.ts";
import { offlineReason } from "./connection.ts";
import { askDesktop } from "./sessions.ts";

export interface QueryState<Reply> {
  /** The latest reply. It stays while a newer one is on its way, and when that fails. */
  reply?: Reply;
  /** Why the desktop was not asked, or did not reply. */
  problem?: string;
  /** Set when asking again might help. */
  retry?(): void;
}

/** Asks a desktop, and asks again when it is back online or `version` changes. */
export function useQuery<Asked extends Query>(
  link: DeviceLink,
  query: Asked,
  version?: unknown,
): QueryState<ReplyTo<Asked>> {
  const key = JSON.stringify([link.id, query]);
  const offline = offlineReason(link);
  const [tries, setTries] = useState(0);
  const [last, setLast] = useState<{ key?: string; reply?: ReplyTo<Asked>; problem?: string }>({});
  useEffect(() => {
    if (offline) return;
    let isWanted = true;
    setLast((before) => (before.key === key ? { key, reply: before.reply } : { key }));
    askDesktop(link.id, query).then(
      // A reply that is overtaken is still better than none, but never takes the place of another.
      (reply) => setLast((before) => (isWanted || (before.key === key && !before.reply) ? { key, reply } : before)),
      (error) => isWanted && setLast((before) => ({ ...before, problem: messageOf(error) })),
    );
    return () => {
      isWanted = false;
    };
  }, [key, version, offline, tries]);
  const { reply, problem } = last.key === key ? last : {};
  if (offline) return { reply, problem: offline };
  return { reply, problem, retry: problem ? () => setTries(tries + 1) : undefined };
}
