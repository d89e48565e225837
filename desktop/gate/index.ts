export type { RaisedFlag } from "./flags/flag.ts";
export { alsoCovering, replaces } from "./grants/compare.ts";
export type { GrantOffer } from "./grants/offers.ts";
export type { Covering, Grant } from "./grants/permission.ts";
export { type JudgedCall, judge } from "./judge.ts";
export { isCredentialsFile } from "./programs/files.ts";
export { describeRule, type Rule } from "./rules/rule.ts";
export type { Context, ParsedCommand, Verdict } from "./verdict.ts";
