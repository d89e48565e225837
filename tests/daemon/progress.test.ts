import { expect, test } from "vitest";
import { testResult, titleFrom } from "../../desktop/daemon/runs/progress.ts";

test.each([
  ["npm test", true, "passed"],
  ["cd api && CI=1 pnpm run test:unit 2>&1", false, "failed"],
  ["uv run python -m pytest -x tests/", true, "passed"],
  ["go build ./... && go test ./...", true, "passed"],
  ["go build ./... && go test ./...", false, "unknown"],
  ["npm test 2>&1 | tail -20", true, "unknown"],
  ["cargo test || true", true, "unknown"],
  ["npm test; echo done", true, "unknown"],
  ["npm test &", true, "unknown"],
  ['git commit -m "run npm test"', true, undefined],
  ["pytest --collect-only -q", true, undefined],
  ['git commit -m "Fix it\n\nnpm test passes"', true, undefined],
  ["npm install jest", true, undefined],
])("%s, with success %s, shows the tests as %s", (command, succeeded, result) => {
  expect(testResult(command, succeeded)).toBe(result);
});

test.each([
  ["# Fix `rm -rf a/**/b` in __init__.py\nDetails", "Fix rm -rf a/**/b in __init__.py"],
  ["Yes please!", undefined],
  ["/clear", undefined],
  ["  \n", undefined],
])("the prompt %j gives the title %s", (prompt, title) => {
  expect(titleFrom(prompt)).toBe(title);
});
