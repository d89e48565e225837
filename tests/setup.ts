import { afterAll, vi } from "vitest";

// A worker runs many files, so that it loads Playwright, wrangler and the other libraries once. Each file still gets
// fresh copies of this project's modules, and leaves the clock, the variables and the globals as it found them.
vi.resetModules();
afterAll(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
  vi.resetConfig();
});
