import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findHome } from "../../desktop/client/home.ts";
import { ConfigFile } from "../../desktop/daemon/config.ts";
import { Database } from "../../desktop/daemon/database.ts";
import { Orders } from "../../desktop/daemon/orders/orders.ts";
import { Tasks } from "../../desktop/daemon/orders/tasks.ts";
import { ProjectNames } from "../../desktop/daemon/project-names.ts";
import { Runs } from "../../desktop/daemon/runs/runs.ts";
import { RunStore } from "../../desktop/daemon/runs/store.ts";
import { plantProject } from "../gate/project.ts";
import { scratch } from "../support/scratch.ts";

// The daemon's part in a new task. The real agents start theirs in tests/agents.

const device = { link: "link", name: "Phone" };

function desktopOffering(start = undefined) {
  const sandbox = scratch();
  const home = findHome(sandbox.env.SAYSO_HOME);
  const database = new Database(home.state);
  const offer = (mode) =>
    writeFileSync(home.config, JSON.stringify({ folders: [{ path: sandbox.project, agent: "own", mode }] }));
  offer("plan");
  const parts = {
    home,
    store: new RunStore(database),
    config: new ConfigFile(home.config, database),
    names: new ProjectNames(database),
  };
  const runs = new Runs(parts);
  onTestFinished(() => runs.close());
  const started = [];
  const agent = {
    name: "own",
    title: "Own Agent",
    start: start ?? (async (task) => ({ session: `own:${started.push(task)}`, pickUp: "own --resume" })),
  };
  const tasks = new Tasks({ ...parts, runs, agents: [agent] });
  const orders = new Orders(database, runs, tasks);
  const [{ id: folder }] = tasks.offers();
  const send = async (id, worktree = false) => {
    orders.add({ to: "folder", id, folder, worktree, order: { type: "message", text: "Add a footer" } }, device);
    await expect.poll(() => orders.status(device, id).state).not.toBe("handedOver");
    return orders.status(device, id);
  };
  return { sandbox, offer, runs, orders, started, send };
}

const refused = (reason) => ({ state: "refused", reason: expect.stringMatching(reason) });

test("a task starts once, in the offered folder and mode, and never after it was taken back", async () => {
  const { sandbox, orders, started, send } = desktopOffering();
  expect([await send("one"), await send("one")]).toMatchObject([
    { state: "delivered", session: "own:1" },
    { session: "own:1" },
  ]);
  orders.takeBack("two", device);
  expect((await send("two")).state).toBe("takenBack");
  expect(started).toMatchObject([{ cwd: sandbox.project, mode: "plan", text: "Add a footer" }]);
});

test("a task's first prompt is shown as the device's, also when the agent passes it on in an order of its own", async () => {
  const { orders, started, send, runs, sandbox } = desktopOffering();
  await send("one");
  const [{ order: task, text }] = started;
  const control = { type: "attached", mode: "plan" };
  const run = runs.receive({ id: "run", agent: "Own", cwd: sandbox.project, control, orders: ["message"] });
  const passedOn = { to: "run", id: "two", run: "run", turn: 0, mode: "plan", order: { type: "message", text } };
  orders.add(passedOn, { name: "the desk" }, task);
  const { id } = await orders.next(run, "listener", undefined, new AbortController().signal);
  for (const key of [task, id])
    expect(orders.senderOf(key)).toMatchObject({ from: "device", device: "Phone", order: "one" });
});

test("an offer that the desk has since changed starts nothing, nor does a folder that has gone", async () => {
  const { sandbox, offer, send } = desktopOffering();
  offer("acceptEdits");
  expect(await send("one")).toMatchObject(refused(/no longer offers/));
  offer("plan");
  rmSync(sandbox.project, { recursive: true });
  expect(await send("two")).toMatchObject(refused(/is gone.*sayso folders remove/));
});

test("no more than five tasks work at once", async () => {
  const { send } = desktopOffering();
  const statuses = await Promise.all(["a", "b", "c", "d", "e", "f"].map((id) => send(id)));
  expect(statuses.map(({ state }) => state)).toEqual([...Array(5).fill("delivered"), "refused"]);
});

test("a task gets a worktree of its own, which goes again if the agent does not start", async () => {
  const working = desktopOffering();
  expect(await working.send("one", true)).toMatchObject(refused(/not a repository/));
  plantProject(working.sandbox);
  await working.send("two", true);
  expect(existsSync(join(working.started[0].cwd, "src/a.ts"))).toBe(true);
  expect(working.started[0].cwd).toContain("project.worktrees/add-a-footer-");

  const failing = desktopOffering(() => Promise.reject(new Error("Sign in at the desk.")));
  plantProject(failing.sandbox);
  expect(await failing.send("one", true)).toMatchObject(refused(/Sign in/));
  expect(readdirSync(`${failing.sandbox.project}.worktrees`)).toEqual([]);
});

test("sayso folders lists and removes what config.json offers, and names what is wrong", async () => {
  const { sandbox } = desktopOffering();
  mkdirSync(join(sandbox.home, "other"));
  const failure = async (...words) => (await sandbox.sayso(["folders", ...words])).stderr;
  expect(await failure("add", "missing")).toMatch(/is not a folder/);
  expect(await failure("add", ".")).toMatch(/No agent is attached/);
  expect(await failure("add", ".", "--mode", "bypassPermissions")).toMatch(/plan, default, acceptEdits/);
  expect(await failure("remove", "~/other")).toMatch(/is not in the list/);
  expect(await sandbox.json("folders")).toEqual([{ path: sandbox.project, agent: "own", mode: "plan" }]);
  await sandbox.sayso(["folders", "remove", "./"]);
  expect(await sandbox.json("folders")).toEqual([]);
});
