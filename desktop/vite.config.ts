import { join } from "node:path";
import { defineConfig } from "vite";

// The libraries are bundled, so that an install is small and a command loads only the code that it runs.
export default defineConfig({
  root: import.meta.dirname,
  // libsql has a native binary, so npm installs it.
  ssr: { noExternal: true, external: ["libsql"] },
  build: {
    ssr: true,
    target: "node20",
    outDir: join(import.meta.dirname, "..", "dist"),
    emptyOutDir: false,
    license: { fileName: "licenses.md" },
    rolldownOptions: {
      input: {
        sayso: join(import.meta.dirname, "cli/main.ts"),
        sdk: join(import.meta.dirname, "index.ts"),
        worker: join(import.meta.dirname, "daemon/cards/worker.ts"),
      },
      output: {
        // Every chunk lies in dist/ itself, so `import.meta.dirname` is that folder in all of them.
        entryFileNames: "[name].js",
        chunkFileNames: "[name]-[hash].js",
        // V8 keeps each chunk's source in memory, at two bytes a character if any is outside Latin-1.
        charset: "ascii",
        // Names are kept for stack traces.
        minify: { mangle: false },
      },
    },
  },
});
