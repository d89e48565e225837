// What `import … from "sayso"` gives.
export { canUseTool, gateEveryCall, stepReporter } from "./agents/claude/agent-sdk.ts";
export * from "./sdk/index.ts";
