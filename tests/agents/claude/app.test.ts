import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { startSubscriber } from "../../push/subscriber.ts";
import { startMcpServer } from "../../support/mcp-server.ts";
import { Sandbox, until } from "../../support/sandbox.ts";
import { FORM, LINK } from "../driver.ts";
import { attachUnchecked, startClaude, withServer } from "./launch.ts";
import { startModel } from "./model.ts";
import { PROMPT, question } from "./stage.ts";

// Every answer here is tapped in Chromium, and is read back from what the real Claude Code sends its model.

const sandbox = new Sandbox();
let { desktop, relay, push, phone, openApp, closeApp, model, mcp, claude } = {};

beforeAll(async () => {
  ({ desktop, relay, push, phone, openApp, closeApp } = await startSubscriber(sandbox));
  [model, mcp] = await Promise.all([startModel(sandbox), startMcpServer(sandbox), attachUnchecked(sandbox)]);
  const allowed = ["--allowedTools", "mcp__tiny__form", "mcp__tiny__link"];
  claude = await startClaude(sandbox, model, { words: [...withServer(mcp), ...allowed] });
});
afterEach(async () => {
  await claude.idle();
  expect(phone.errors).toEqual([]);
});
afterAll(() => sandbox.close());

/** Starts a turn, and opens the app once its card is the only one. */
async function raise(kind, ...steps) {
  await claude.begin(...steps);
  const kinds = async () => (await desktop.client.call("inbox", {})).map(({ body }) => body.kind).join();
  await until(async () => (await kinds()) === kind, `a lone ${kind} card`);
  await closeApp();
  await openApp();
}

const resultText = async (call) => (await model.result(call)).text;

test("the main job: a push comes with the app closed, the card shows offline, and Allow once resumes the run", async () => {
  await closeApp();
  await relay.stop();
  const call = model.call("Bash", { command: "echo ran >> main-job.txt && cat main-job.txt" });
  await claude.begin(call);
  const notification = await push.notification(/main-job/);
  await claude.shows(PROMPT);

  await phone.context.setOffline(true);
  await phone.page.goto(push.urlOf(notification));
  await phone.shows("cat main-job.txt");
  await phone.tap("Allow once");
  expect(call.result).toBeUndefined();
  await phone.context.setOffline(false);
  await relay.start();
  await phone.shows("Resumed");
  expect(await resultText(call)).toBe("ran");
});

test("a denial's reason reaches the model", async () => {
  const call = model.call("Bash", { command: "touch denied" });
  await raise("command", call);
  await phone.deny("Use the “scratch” folder.\nNot this one.");
  expect(await resultText(call)).toBe("The user denied this: Use the “scratch” folder.\nNot this one.");
});

test("an edit is made as its diff showed", async () => {
  const file_path = join(sandbox.project, "notes.md");
  writeFileSync(file_path, "keep\nold line\n");
  const call = model.call("Edit", { file_path, old_string: "old line", new_string: "new line" });
  await raise("edit", model.call("Read", { file_path }), call);
  await phone.shows("new line");
  await phone.tap("Allow once");
  await resultText(call);
  expect(readFileSync(file_path, "utf8")).toBe("keep\nnew line\n");
});

test("an MCP tool is called with the arguments that were shown", async () => {
  const call = model.call("mcp__tiny__echo", { text: "marco" });
  await raise("tool", call);
  await phone.shows("marco");
  await phone.tap("Allow once");
  expect(await resultText(call)).toBe("echo: marco");
});

test("each question gets the options and the text that were given", async () => {
  const questions = [
    question("Which database?", ["Postgres", "SQLite"]),
    question("Which checks?", ["Lint", "Types"], true),
  ];
  const call = model.call("AskUserQuestion", { questions });
  await raise("question", call);
  await phone.page.getByRole("radio", { name: "SQLite" }).check();
  await phone.tap("Next");
  for (const name of ["Types", "Other"]) await phone.page.getByRole("checkbox", { name }).check();
  await phone.page.getByRole("textbox").fill("Licences");
  await phone.tap("Send");
  expect(await resultText(call)).toContain('"Which database?"="SQLite", "Which checks?"="Types, Licences"');
});

test("a real MCP server gets its form", async () => {
  const call = model.call("mcp__tiny__form", FORM);
  await raise("form", call);
  for (const label of ["production", "force"]) await phone.page.getByLabel(label).check();
  await phone.tap("Send");
  await resultText(call);
  expect(mcp.answers.at(-1)).toEqual({ action: "accept", content: { place: "production", force: true } });
});

test("Done on a link lets its server go on", async () => {
  const call = model.call("mcp__tiny__link", LINK);
  await raise("link", call);
  await phone.shows(LINK.url);
  await phone.tap("Already done");
  expect(await resultText(call)).toBe('{"action":"accept"}');
});

test("a plan's feedback, and then its edited text, reach the model", async () => {
  await claude.enter("plan");
  const [first, second] = [model.plan("# Cache\n\n1. Add Redis."), model.plan("# Cache\n\n1. Add a map.")];
  await raise("plan", ...first);
  await phone.tap("Reject");
  await phone.page.getByLabel("Feedback").fill("No new servers.");
  await phone.tap("Reject");
  expect(await resultText(first[1])).toMatch(/Stay in plan mode\. No new servers\.$/);
  await claude.idle();

  await raise("plan", ...second);
  await phone.tap("Edit");
  await phone.page.getByLabel("Plan").fill("1. Add a small map.");
  await phone.tap("Approve");
  expect(await resultText(second[1])).toMatch(/\n1\. Add a small map\.$/);
});
