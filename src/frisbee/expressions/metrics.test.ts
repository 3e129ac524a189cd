import { expect, it } from "vitest";
import { checkMetrics } from "./metrics.ts";

const query = "avg() of query(wpFnYRwGk/2/tx-avg, 15m, now) is";

it.each([
  "above(300M)",
  "below(-0.4)",
  "novalue()",
  "within_range(10,50) for (1m)",
  "withinrange(4, 88) for (1m) every(30s)",
])("%s is accepted", (rest) => expect(() => checkMetrics(`${query} ${rest}`)).not.toThrow());

it.each([
  ["cpu > 5", "must have the form"],
  [`${query} above(1) every (1m)`, "must have the form"],
  [`${query} above(lots)`, "up to two quantities"],
  [`${query} above(1,2,3)`, "up to two quantities"],
  [`${query} above(1) for (ever)`, '"ever" is not a duration'],
])("%s is refused", (source, message) => expect(() => checkMetrics(source)).toThrow(message));
