// What keeps the first card within 50 kB and few requests when the cache is empty.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { Plugin } from "vite";

/**
 * tweetnacl is one closure, which a bundler cannot take apart. Frames need only its secretbox, so their copy exports
 * nothing else, and the minifier drops the other two thirds. Pairing gets the whole library.
 */
export function secretboxAlone(): Plugin {
  const id = "\0secretbox";
  return {
    name: "secretbox-alone",
    enforce: "pre",
    resolveId: (name, importer) => (name === "tweetnacl" && importer?.endsWith("link/frame.ts") ? id : undefined),
    load(wanted) {
      if (wanted !== id) return undefined;
      const source = readFileSync(createRequire(import.meta.url).resolve("tweetnacl"), "utf8");
      const [, functions, secretbox] = /^(.*)^nacl\.lowlevel = .*?^};(.*?)^nacl\.scalarMult = /ms.exec(source) ?? [];
      if (!secretbox) throw new Error("tweetnacl's layout has changed. Fix secretboxAlone in pwa/vite.plugins.ts.");
      return `const nacl = {};\n${functions}${secretbox}})(nacl);\nexport default nacl;`;
    },
  };
}

/** Rolldown gives its helpers a file of their own unless the first chunk needs one, as it does for a namespace. */
export function helpersInFirstChunk(): Plugin {
  const namespaceUse = 'import * as routes from "./route.ts"; Object.freeze(routes);';
  return {
    name: "helpers-in-first-chunk",
    transform: (code, id) => (id.endsWith("pwa/main.tsx") ? `${code}\n${namespaceUse}` : undefined),
  };
}

/** A browser asks for the tab's icon just as the page needs its open connections for the card. */
export function inlineIcon(): Plugin {
  const svg = readFileSync(new URL("public/icon.svg", import.meta.url), "utf8").trim();
  const url = `data:image/svg+xml,${svg.replaceAll('"', "'").replaceAll("#", "%23")}`;
  return {
    name: "inline-icon",
    transformIndexHtml: (html) => html.replace("./icon.svg", url),
  };
}
