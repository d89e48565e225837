import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";
import { quickTests } from "./tests/quick.ts";

const longest = /(package|scenarios|upgrade|simulation|access|crashes|edits|silence|restless|follow|journey)\.test/;

/** With no timings from an earlier run, vitest goes by file size, and could leave a long file to run alone at the end. */
class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const isLong = ({ moduleId }: TestSpecification): number => Number(longest.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isLong(b) - isLong(a));
  }
}

export default defineConfig(({ mode }) => ({
  test: {
    include: mode === "quick" ? quickTests : ["tests/**/*.test.ts"],
    globalSetup: "tests/build.ts",
    setupFiles: "tests/setup.ts",
    isolate: false,
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000, interval: 50 } },
    // Most tests spend half their time waiting for another program.
    maxWorkers: Math.min((mode === "quick" ? 1 : 2) * availableParallelism(), 8),
    sequence: { sequencer: LongestFirst },
  },
}));
