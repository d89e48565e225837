import { describe } from "vitest";
import { scenarios } from "../scenarios.ts";
import { driverWith } from "./driver.ts";
import { setups } from "./launch.ts";

describe.each(setups)("$name", ({ words }) => scenarios(driverWith(words)));
