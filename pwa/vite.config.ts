import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync } from "node:zlib";
import { defineConfig, type Plugin } from "vite";
import { VitePWA } from "vite-plugin-pwa";

/** Few files, in the order that they are needed: the first card, what opens one, the link, and the rest on demand. */
const groups = [
  { name: "first", tags: ["$initial" as const], priority: 4 },
  { name: "frames", test: /shared.link.device.exchange\.ts/, priority: 3 },
  { name: "sessions", test: /pwa.state.sessions\.ts/, priority: 2 },
  { name: "inbox", test: /pwa.(inbox.|background\.ts|state.steps\.ts|parts.confirm)/, priority: 1 },
];

/** The Node relay serves these copies, which are an eighth smaller than gzip and cost it no work. */
const brotliCopies: Plugin = {
  name: "brotli-copies",
  writeBundle({ dir = "" }, bundle) {
    for (const name of Object.keys(bundle).filter((each) => each.startsWith("assets/"))) {
      writeFileSync(join(dir, `${name}.br`), brotliCompressSync(readFileSync(join(dir, name))));
    }
  },
};

export default defineConfig({
  root: import.meta.dirname,
  // Every address is relative, so the app can be served from any origin and under any path.
  base: "./",
  oxc: { jsx: { runtime: "automatic", importSource: "preact" } },
  build: {
    outDir: join(import.meta.dirname, "..", "dist", "app"),
    emptyOutDir: true,
    // The Content-Security-Policy allows data: addresses only for images.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    rolldownOptions: { output: { codeSplitting: { groups } } },
    license: { fileName: "licenses.md" },
  },
  plugins: [
    brotliCopies,
    VitePWA({
      strategies: "injectManifest",
      srcDir: "worker",
      filename: "sw.ts",
      injectRegister: false,
      // The service worker's build does not inherit the log level.
      integration: { configureCustomSWViteBuild: (config) => void Object.assign(config, { logLevel: "warn" }) },
      // The connection that brings the manifest can then carry the page's own requests.
      useCredentials: true,
      injectManifest: {
        rollupFormat: "iife",
        globPatterns: ["**/*.{html,js,css,svg,png}"],
      },
      manifest: {
        id: "./",
        name: "Sayso",
        short_name: "Sayso",
        description: "Answer your coding agent's approvals, plans and questions.",
        display: "standalone",
        background_color: "#f6f5f1",
        theme_color: "#f6f5f1",
        icons: [
          { src: "icon-192.png", sizes: "192x192", type: "image/png" },
          { src: "icon-512.png", sizes: "512x512", type: "image/png" },
          { src: "icon-512.png", sizes: "512x512", type: "image/png", purpose: "maskable" },
        ],
      },
      includeManifestIcons: false,
    }),
  ],
});
