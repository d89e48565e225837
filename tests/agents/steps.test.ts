import { expect, test } from "vitest";
import { StepQueue } from "../../desktop/client/step-queue.ts";
import { Steps, summarize } from "../../desktop/client/steps.ts";
import { limits } from "../../shared/limits.ts";

function open() {
  const queue = new StepQueue();
  return { queue, steps: new Steps((step) => queue.add(step)) };
}
const make = { type: "command", command: "make" } as const;

test("20,000 steps that nobody takes leave a gap and the newest", () => {
  const { queue, steps } = open();
  for (let count = 1; count <= 20_000; count++) steps.words(`${count}`, { id: `${count}` });
  expect(queue.length).toBe(limits.runSteps + 1);
  expect(queue.nextBatch().slice(0, 2)).toMatchObject([{ kind: "gap" }, { text: "18001" }]);
  expect(queue.nextBatch()).toHaveLength(limits.reportedSteps);
});

test("a call that ends while its start is on its way is sent again, with only the end of its output", () => {
  const { queue, steps } = open();
  steps.callStarted("a", make);
  const sent = queue.nextBatch();
  steps.ended("a", { state: "failed", exit: 2, output: `${"x".repeat(10_000_000)}the end` });
  queue.acknowledge(sent);
  const [step] = queue.nextBatch();
  expect(step).toMatchObject({ id: "a", at: sent[0].at, call: make, state: "failed", exit: 2 });
  expect(step.output).toBe("the end".padStart(16 * 1024, "x"));
  queue.acknowledge([step]);
  expect(queue.length).toBe(0);
});

test("a step that the daemon would refuse becomes a gap, so that it fails no request", () => {
  const { queue, steps } = open();
  steps.callStarted("x".repeat(400), make);
  steps.callStarted("b", { type: "command", command: 7 });
  steps.words("Fine.");
  expect(queue.nextBatch().map(({ kind }) => kind)).toEqual(["gap", "gap", "words"]);
});

test.each([
  [{ type: "replace", replacements: [{ old: "a\nb\nc", new: "a\nB\nB\nc" }] }, 2, 1],
  [{ type: "replace", replacements: [{ old: "a", new: "b", all: true }] }, undefined, undefined],
  [{ type: "patch", diff: "--- a/x\n+++ b/x\n@@ -1,2 +1 @@\n--- a rule\n-b\n+c\n" }, 1, 2],
  [{ type: "write", content: "a\nb\n" }, 2, undefined],
])("an edit counts only the lines that its call tells: %j", (change, added, removed) => {
  const summary = summarize({ kind: "edit", tool: "Edit", changes: [{ path: "x", ...change }] });
  expect(summary).toEqual({ type: "edit", paths: ["x"], added, removed });
});
