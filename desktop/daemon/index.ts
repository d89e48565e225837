import { createDaemon, type DaemonOptions } from "./daemon.ts";
import { Database } from "./database.ts";
import type { Links } from "./links/links.ts";
import { marksOnDisk } from "./links/marks.ts";
import { connector, type RelayOptions } from "./links/socket.ts";
import type { Problems } from "./problems.ts";
import { serve } from "./server.ts";

export type { DaemonOptions };

export interface RunningDaemon {
  problems: Problems;
  links: Links;
  /** Waiting cards stay stored, and their waiters take them up again with the next daemon. */
  close(): Promise<void>;
}

/** Claim the home first, with `claimHome`. */
export async function startDaemon(options: DaemonOptions & { relay: RelayOptions }): Promise<RunningDaemon> {
  const connect = await connector(options.relay.url, options.relay);
  const database = new Database(options.home.state);
  const daemon = createDaemon(options, database, connect, marksOnDisk(options.home));
  await daemon.cleanUp();
  const stopServing = await serve(options.home.socket, daemon.handlers);
  return {
    problems: daemon.problems,
    links: daemon.links,
    close: async () => {
      await stopServing();
      daemon.close();
    },
  };
}
