import type { Home } from "../../../shared/home.ts";
import type { DesktopLink } from "../../../shared/link/desktop.ts";
import type { Params, Results } from "../../../shared/socket.ts";
import { ConfigFile } from "../config.ts";
import { withDatabase } from "../database.ts";
import { Grants } from "../grants.ts";
import { claimHome } from "../lock.ts";
import { ProjectNames } from "../project-names.ts";
import { marksOnDisk } from "./marks.ts";
import { LinkStore } from "./store.ts";

export type StoppedMethod = "devices" | "devices/find" | "devices/remove" | "devices/keep";

const handlers: { [M in StoppedMethod]: (store: LinkStore, params: Params<M>) => Results[M] } = {
  devices: (store) => store.all().flatMap((link) => (link.status === "welcomed" ? [] : store.view(link))),
  "devices/find": (store, { name }) => store.view(store.named(name).at(-1) as DesktopLink),
  "devices/remove": (store, { name, grants }) => store.removeDevice(name, grants),
  "devices/keep": (store, params) => {
    for (const link of store.named(params.name)) store.put({ ...link, unconfirmed: undefined }, true);
    return handlers["devices/find"](store, params);
  },
};

/** Does what the daemon would, on its stored state. It holds the daemon's lock, so that none starts meanwhile. */
export function callWhileStopped<M extends StoppedMethod>(home: Home, method: M, params: Params<M>): Results[M] {
  const release = claimHome(home);
  try {
    return withDatabase(home.state, (database) => {
      const grants = new Grants(database, new ProjectNames(database), new ConfigFile(home.config, database));
      return handlers[method](new LinkStore(database, grants, marksOnDisk(home)), params);
    });
  } finally {
    release();
  }
}
