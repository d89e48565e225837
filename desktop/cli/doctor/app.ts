import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Status } from "../../../shared/socket.ts";
import { counted, messageOf } from "../../../shared/text.ts";
import type { Finding } from "../../agents/agent.ts";
import { installed } from "../installed.ts";
import { download } from "../web.ts";

/** A host reads files such as _headers, and does not serve them. */
function builtFiles(): string[] {
  return readdirSync(installed.app, { recursive: true, encoding: "utf8" })
    .filter((path) => !/^[._]/.test(path) && statSync(join(installed.app, path)).isFile())
    .map((path) => path.replaceAll("\\", "/"));
}

/** Whoever serves the app can act as the phone, so what is served must be what was built here. */
export async function examineApp({ appUrl, relay }: Status): Promise<Finding[]> {
  const files = builtFiles();
  const isServed = async (path: string): Promise<boolean> => {
    const { status, body } = await download(`${appUrl}/${path === "index.html" ? "" : path}`);
    return status === 200 && body.equals(readFileSync(join(installed.app, path)));
  };
  let same: boolean[];
  try {
    same = await Promise.all(files.map(isServed));
  } catch (error) {
    const fix = "Check that the tunnel, proxy or host behind that address is up, and that its certificate is good.";
    return [{ ok: false, text: `The app at ${appUrl} cannot be fetched: ${messageOf(error)}.`, fix }];
  }
  const differing = files.filter((_, at) => !same[at]);
  if (differing.length === 0) {
    return [{ ok: true, text: `The app at ${appUrl} is, byte for byte, the one that this install built.` }];
  }
  const renew = relay.embedded ? "start Sayso again" : "run `sayso deploy` again, or upgrade the relay";
  return [
    {
      ok: false,
      text:
        `The app at ${appUrl} is not the one that this install built: ` +
        `${differing.length} of ${counted(files.length, "file")}, such as ${differing[0]}.`,
      fix:
        `After an upgrade, ${renew}; on your own host, upload ${installed.app} again. ` +
        "If you changed nothing, something is altering the app: remove the devices that use it.",
    },
  ];
}
