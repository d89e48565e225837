import { readFileSync, statSync, unwatchFile, watchFile } from "node:fs";
import { readFile } from "node:fs/promises";
import type { Home } from "../../../shared/socket.ts";
import { installed } from "../installed.ts";
import { printError } from "../terminal/output.ts";

const polling = { interval: 1000, persistent: false };

/**
 * Once its state or its socket is gone, a daemon would still talk to devices, while no command or agent could reach it.
 * Returns the function that stops watching.
 */
export function exitIfStateIsDeleted(home: Home): () => void {
  const paths = process.platform === "win32" ? [home.state] : [home.state, home.socket];
  for (const path of paths) {
    const opened = statSync(path).ino;
    watchFile(path, polling, ({ ino }) => {
      if (ino === opened) return;
      printError(
        `${path} was deleted or replaced while Sayso was running, so Sayso has stopped. Run: sayso start\n` +
          "If its state is gone, restore the folder from a backup first, or pair your devices again.",
      );
      // An orderly close would delete the socket and the journal by name, and they may be a new daemon's by now.
      process.exit(1);
    });
  }
  return () => {
    for (const path of paths) unwatchFile(path);
  };
}

/** Calls `report` with a problem when another build replaces the one that is running, and with none if it comes back. */
export function watchForUpgrade(report: (problem?: string) => void): void {
  // The program names its chunks by their hashes, so its text changes whenever any of the code does.
  const running = readFileSync(installed.program, "utf8");
  const problem =
    "Sayso was updated or removed while it was running. Restart it to use the installed version: " +
    "stop it and run `sayso start`, or for a service run `sayso service install`.";
  watchFile(installed.program, polling, async () => {
    const present = await readFile(installed.program, "utf8").catch(() => undefined);
    report(present === running ? undefined : problem);
  });
}
