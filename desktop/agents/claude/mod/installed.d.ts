import type { Home } from "../../../../shared/socket.ts";

/** `sayso attach claude` writes this module beside the bundle. */
export const home: Home;
/** Claude Code's own folder of settings. */
export const agentHome: string;
export const isWindows: boolean;
