import { join } from "node:path";
import { defineConfig } from "vite";

// One file with its libraries, since the mod runs inside Claude Code and must outlive this install. It is not minified:
// Claude Code reads a mod's source to learn what it calls, and so may its user.
export default defineConfig({
  root: import.meta.dirname,
  publicDir: "scripts",
  build: {
    target: "es2023",
    minify: false,
    outDir: join(import.meta.dirname, "..", "..", "..", "dist", "agents", "claude"),
    emptyOutDir: true,
    license: { fileName: "licenses.md" },
    lib: { entry: "mod/register.ts", formats: ["es"], fileName: "register" },
    rolldownOptions: { external: ["./installed.js"], makeAbsoluteExternalsRelative: false },
  },
});
