import { defineConfig } from "vitest/config";
import { quickTests } from "./tests/quick.ts";

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === "quick" ? quickTests : ["tests/**/*.test.ts"],
    globalSetup: "tests/build.ts",
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    maxWorkers: 2,
  },
}));
