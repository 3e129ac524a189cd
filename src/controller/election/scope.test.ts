import { expect, it } from "vitest";
import { leaseNameOf } from "./scope.ts";

const first = ["minicluster", "call", "service", "batch"];

it.each([
  [first, "muster-operator"],
  [[...first, "later"], "muster-operator"],
  [["service", "call"], "muster-operator-call-service"],
  [["minicluster", "call", "service", "later"], "muster-operator-call-later-minicluster-service"],
])("the Lease of %j is %s, however many controllers there are", (controllers, name) =>
  expect(leaseNameOf(controllers, false)).toBe(name),
);
