import { expect, it } from "vitest";
import { resumedRecords } from "./resume.ts";

function rerunOf(...steps) {
  const earlier = steps.map(([name, phase, action]) => ({
    action: { name, ...action },
    record: { name, phase },
  }));
  const fresh = steps.map(([name]) => ({ name, phase: "Waiting" }));
  return resumedRecords(fresh, earlier).flatMap(({ name, phase }) => (phase === "Waiting" ? [name] : []));
}

const before = [
  ["mesh", "Success", { minicluster: {} }],
  ["server", "Deleted", { service: {} }],
  ["load", "Success", { call: {}, depends: { ready: ["server"] } }],
];
const after = (last) => [
  ["check", "Failed", { call: {}, depends: { success: [last] } }],
  ["teardown", "Success", { delete: { jobs: ["server"] }, depends: { finished: ["check"] } }],
];

it("resuming starts a server again, and keeps what succeeded on it", () => {
  expect(rerunOf(...before, ...after("load"))).toEqual(["server", "check", "teardown"]);
});

it("a server that had a fault gets all of its experiment again, since a check could pass without the fault", () => {
  const kill = ["kill", "Success", { chaos: {}, depends: { success: ["load"] } }];
  expect(rerunOf(...before, kill, ...after("kill"))).toEqual(["server", "load", "kill", "check", "teardown"]);
});
