import { describe } from "vitest";
import { scenarios } from "../scenarios.ts";
import { driver, driverWith } from "./driver.ts";
import { withManaged } from "./launch.ts";

describe("on its own", () => scenarios(driver));

// Steps and orders take the same path in both set-ups. The exceptions are in orders.test.ts and tasks.test.ts.
describe("under an organization's settings", () => scenarios({ ...driverWith(withManaged()), runs: undefined }));
