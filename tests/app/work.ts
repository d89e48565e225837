import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scriptedRun } from "../support/scripted-run.ts";
import { allOrders, obey, prompt, words } from "./runs/samples.ts";

/** A repository under the sandbox's ~/code, with ways to change it. */
export function repository(sandbox, name, branch = "main", files = {}) {
  const folder = join(sandbox.home, "code", name);
  mkdirSync(folder, { recursive: true });
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const git = (...words) => execFileSync("git", [...identity, ...words], { cwd: folder, env: sandbox.env }).toString();
  const write = (contents) => {
    for (const [path, text] of Object.entries(contents)) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    }
  };
  const commit = (subject, contents = {}) => {
    write(contents);
    git("add", "-A");
    git("commit", "--quiet", "-m", subject);
  };
  git("init", "--quiet", "--initial-branch", branch);
  write(files);
  return { folder, git, write, commit };
}

/** A run that is working on `task`, and stays alive until it is ended. `got` lists the orders that it has taken. */
export async function liveRun(desktop, task, changes) {
  const scripted = scriptedRun(desktop, { asked: task, orders: allOrders, ...changes });
  await scripted.report({ working: true });
  await scripted.steps(prompt(task));
  const finish = (text) => scripted.steps(words(text), { kind: "turnEnd", result: "finished" });
  return { ...scripted, got: obey(desktop, scripted), finish };
}
