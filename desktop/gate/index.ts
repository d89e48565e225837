export type { GrantOffer } from "./grants/offers.ts";
export { type JudgedCall, judge } from "./judge.ts";
export type { Rule } from "./rules/rule.ts";
export type { Context, Covering, Grant, RaisedFlag, Verdict } from "./verdict.ts";
