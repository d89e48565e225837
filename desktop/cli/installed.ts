import { dirname, join } from "node:path";

/** The paths of this installation. The build puts every chunk directly in dist/. */
export const installed = {
  folder: dirname(import.meta.dirname),
  program: join(import.meta.dirname, "sayso.js"),
  app: join(import.meta.dirname, "app"),
};
