import { join } from "node:path";
import { defineConfig } from "vite";

// Codex starts the hook before every call, so it is one file with only what it needs.
export default defineConfig({
  root: import.meta.dirname,
  ssr: { noExternal: true },
  build: {
    ssr: true,
    target: "node20",
    outDir: join(import.meta.dirname, "../../../dist/agents/codex"),
    emptyOutDir: true,
    license: { fileName: "licenses.md" },
    rolldownOptions: { input: { hook: join(import.meta.dirname, "hook.ts") } },
  },
});
