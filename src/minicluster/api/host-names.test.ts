import { expect, it } from "vitest";
import { hostNamesProblem } from "./host-names.ts";

it.each([
  [["head,node-[1-2]", "login"], undefined],
  [["node-[0-1]"], "must have a name for each of the 3 pods"],
  [["node-[0-2]", "other-[0-3]"], "no more in any other"],
  [["node-[2-0]"], "has a range that is not like [0-3]"],
  [["node-[0-99999999]"], "has a range that is not like [0-3]"],
  [["a,b,-c"], "has -c"],
  [["a,b,c", "b"], "has a name twice"],
])("the host names %j for three pods: %s", (lists, problem) => {
  expect(hostNamesProblem(lists, 3)).toEqual(problem && expect.stringContaining(problem));
});
