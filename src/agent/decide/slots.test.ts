import { expect, it } from "vitest";
import { MpiWatch } from "./mpi-watch.ts";
import { Slots } from "./slots.ts";

const capacity = { pods: 3, cpus: 4, gpus: 2 };
const demand = (fields) => ({ tasks: 1, pods: 1, cpusPerTask: 1, holds: "exact", ...fields });
const ranksOf = (layout) => layout?.podOfTask.map((at) => layout.pods[at].rank).join("");

it("gives every pod of a step a task, however large the plane", () => {
  expect(ranksOf(new Slots(capacity).take(demand({ tasks: 5, pods: 3, plane: 4 }), () => true))).toBe(
    "00012",
  );
});

it("fills the room that other steps leave, and has it again when they end", () => {
  const slots = new Slots(capacity);
  const take = (fields) => slots.take(demand(fields), (rank) => rank < 2);
  const first = take({ tasks: 3 });
  expect(
    [take({ tasks: 2 }), take({ tasks: 3, pods: 2 }), take(), take({ holds: "none" })].map(ranksOf),
  ).toEqual(["11", "011", undefined, "0"]);
  slots.release(first);
  expect([take({ holds: "whole" }), take({ tasks: 3 })].map(ranksOf)).toEqual([undefined, "000"]);
});

it.for([
  [{ tasks: 12, pods: 3 }, undefined],
  [{ tasks: 13, pods: 3 }, "cpus"],
  [{ tasks: 5, rankOfTask: [1, 1, 1, 1, 1] }, "cpus"],
  [{ tasks: 3, gpusPerTask: 1 }, "gpus"],
  [{ tasks: 3, pods: 3, excluded: [0] }, "pods"],
  [{ required: [0], excluded: [0] }, "pods"],
])("knows what the job lacks for %j", ([fields, lacks]) => {
  expect(new Slots(capacity).lacks(demand(fields))).toBe(lacks);
});

it.for([
  ["init 0, init 1, finalize 0, end 0", undefined],
  ["end 0", undefined],
  ["init 0, init 1, end 0, end 1", undefined],
  ["init 0, init 1, end 0", "task 0 ended without calling MPI_Finalize"],
  ["end 1, init 0", "task 1 ended without calling MPI_Init"],
])("finds whether a task waits in MPI for ever after: %s", ([calls, problem]) => {
  const watch = new MpiWatch();
  for (const [call, task] of calls.split(", ").map((each) => each.split(" ")))
    if (call === "end") watch.takeEnd(Number(task));
    else watch.takeCall(Number(task), call);
  expect(watch.problem && `task ${watch.problem.task} ${watch.problem.how.split(",")[0]}`).toBe(problem);
});
