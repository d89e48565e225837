import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findHome } from "../../desktop/client/home.ts";
import { openPrivately } from "../../desktop/daemon/database.ts";
import { openRun } from "../../dist/sdk.js";
import { startDesktop } from "../support/desktop.ts";
import { scratch } from "../support/scratch.ts";

const stored = join(import.meta.dirname, "stored");

test.each(readdirSync(stored))("%s opens whole: devices, grants, history, runs and a waiting card", async (file) => {
  const sandbox = scratch();
  const state = openPrivately(findHome(sandbox.env.SAYSO_HOME).state);
  state.exec(readFileSync(join(stored, file), "utf8").replaceAll("$SANDBOX", sandbox.folder));
  // Otherwise the run would in time be old enough to be forgotten.
  state.exec(`UPDATE runs SET record = json_set(record, '$.at', ${Date.now()})`);
  // A card for a finished turn, which has since become a state of its run.
  state.exec(`INSERT INTO requests SELECT id - 1, json_set(record, '$.id', 'turn', '$.request.kind', 'turn')
    FROM requests WHERE ${file === "state-1.sql"}`);
  state.close();
  writeFileSync(join(sandbox.project, "notes.txt"), "one\n");
  const desktop = await startDesktop(sandbox);

  expect(await sandbox.json("devices")).toMatchObject([{ name: "Phone", may: "always", grants: 1 }]);
  expect(await sandbox.json("log")).toMatchObject([{ line: "npm test", action: "allowed", progress: "resumed" }]);
  expect((await desktop.ask("npm test -- --watch=false").released).decision).toEqual({ kind: "allow" });

  const run = await openRun({ agent: "Own Agent", id: "gated", home: desktop.home.folder, cwd: sandbox.project });
  const edit = { kind: "edit", changes: [{ type: "write", path: "notes.txt", content: "two\n" }] };
  expect([run.mode, await run.gate(edit)]).toEqual(["acceptEdits", { allowed: true }]);

  const request = { kind: "command", tool: "Bash", command: "npm run build" };
  const waiting = desktop.client.call("ask", { id: "waiting", run: desktop.run({ id: "second" }), request });
  const [card, ...others] = await desktop.client.call("inbox", {});
  expect(others).toEqual([]);
  await desktop.client.call("inbox/answer", { card: card.id, answer: { choice: "allow" } });
  expect((await waiting).decision).toEqual({ kind: "allow" });
});
