import { join } from "node:path";
import { defineConfig } from "vite";

// Each plugin is one file that imports only what opencode's own runtime has, so it works wherever Sayso and Node are installed.
export default defineConfig({
  root: import.meta.dirname,
  ssr: { noExternal: true },
  build: {
    ssr: true,
    outDir: join(import.meta.dirname, "../../../dist/agents/opencode"),
    emptyOutDir: true,
    rolldownOptions: {
      input: { plugin: join(import.meta.dirname, "plugin/main.ts"), tui: join(import.meta.dirname, "plugin/tui.ts") },
    },
  },
});
