import { expect, it } from "vitest";
import { Lead } from "./lead.ts";

/** A lead of one pod and one task, with a stall timeout of 60 s. `at` gives it an event, and returns what it does. */
function startLead() {
  const rules = { mode: "submit", isElastic: false, size: 1, retries: 0, backoffLimit: 0, stallSeconds: 60 };
  const lead = new Lead(rules);
  const at = (seconds, event = { type: "tick" }) =>
    lead.handle(event, seconds * 1000).map((action) => action.order?.type ?? action.type);
  const fromPod = (seconds, event) => at(seconds, { type: "event", rank: 0, attempt: 1, event });
  at(0, { type: "start" });
  at(0, { type: "ready", member: { rank: 0, pod: "c-0" } });
  at(0, { type: "planned", plan: { setupOf: () => ({}), steps: [] } });
  fromPod(0, { type: "started", id: 1, kind: "task", numbers: { task: 0, tasks: 1 } });
  const finalMessage = () => {
    for (const type of ["stopped", "cleared"]) fromPod(100, { type });
    return lead.judge.verdict.report.message;
  };
  return { at, fromPod, finalMessage };
}

it("tasks that a slow reader holds back have not stalled", () => {
  const { at } = startLead();
  expect(at(100, { type: "tick", isOutputHeldBack: true })).toEqual([]);
  expect(at(160)).toEqual([]);
  expect(at(161)).toEqual(["examine"]);
});

it("stalled tasks are stopped only once they have been examined, whatever they print meanwhile", () => {
  const { at, finalMessage } = startLead();
  expect(at(61)).toEqual(["examine"]);
  expect(at(62, { type: "output", rank: 0, id: 1, stream: 2, text: "interrupted\n" })).toEqual([]);
  expect(at(63, { type: "examined", note: "task 0 is stopped" })).toEqual(["stop"]);
  expect(finalMessage()).toBe("the work printed nothing for 60 s; task 0 is stopped");
});

it("an examination that never ends does not keep a stall from ending", () => {
  const { at, finalMessage } = startLead();
  expect([at(61), at(70), at(74), at(75)]).toEqual([["examine"], [], ["stop"], []]);
  expect(finalMessage()).toBe("the work printed nothing for 60 s");
});

it("work that succeeds while it is examined has succeeded", () => {
  const { at, fromPod } = startLead();
  at(61);
  fromPod(62, { type: "ended", id: 1, code: 0, cause: "own", at: 0 });
  expect(at(63, { type: "examined" })).toEqual([]);
  expect(fromPod(64, { type: "closed", id: 1 })).toEqual(["result", "done"]);
});
