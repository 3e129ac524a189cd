import { expect, it } from "vitest";
import { planOf } from "../../../test/support/plans.ts";
import { exited, job, pod, ready } from "../../../test/support/pod-states.ts";
import { formatNotice, parseNotice } from "../../protocol/notice.ts";
import { formatReport } from "../../protocol/report.ts";
import { jobDeadlineSeconds } from "./deadline.ts";
import { holdOf } from "./hold.ts";
import { ranksOf } from "./status/ranks.ts";
import { finalPhaseOf, resultBeforeJob } from "./status/result.ts";
import { statusOf } from "./status/status.ts";
import { attemptsOf } from "./status/times-and-attempts.ts";

const plan = planOf({ size: 2, holdSeconds: 600 });
const heldUntil = Date.parse("2030-01-01T00:10:00Z");
const failure = {
  attempts: 1,
  exitCode: 3,
  task: 1,
  pod: "c-1",
  message: "task 1 exited",
  output: "a b\n100%",
};
const held = { ...failure, heldUntil };
const noticed = (lead, report = held) =>
  ranksOf([lead], 0, new Map([[undefined, parseNotice(`Probe warning: ${formatNotice({ report })}`)]]));
const ended = (code, report, more) =>
  pod(0, exited(code, formatReport(report)), { status: { phase: "Failed" }, ...more });
const deleted = { deletionTimestamp: "2030-01-01T00:01:00Z" };
const unheld = finalPhaseOf(plan, job("Failed", "PodFailurePolicy"), ranksOf([ended(3, failure)]));

it.each([
  ["runs", noticed(pod(0, ready))],
  ["was removed by a suspension", ranksOf([ended(3, held, deleted)])],
  ["was on a node that restarted, and has no report", noticed(ended(255, {}))],
])("held work has the result that it would have with no hold, if its lead %s", (_, ranks) => {
  expect(unheld).toMatchObject({ reason: "WorkloadFailed", exitCode: 3, failure: { output: "a b\n100%" } });
  expect(resultBeforeJob(plan, ranks)).toEqual(unheld);
  for (const reason of ["DeadlineExceeded", "BackoffLimitExceeded"])
    expect(finalPhaseOf(plan, job("Failed", reason), ranks)).toEqual(unheld);
});

it("held work has ended when its hold began, and has made no attempt if a hook has failed", () => {
  const ranks = noticed(pod(0, ready), { reason: "HookFailed", message: "the pre hook failed", heldUntil });
  const status = { attempts: 1, leads: { "c-0": 1 } };
  const attempts = attemptsOf({ ...plan, cluster: { ...plan.cluster, status } }, ranks);
  const observation = { phaseAndReason: resultBeforeJob(plan, ranks), plan, ranks, attempts };
  expect(statusOf(plan.cluster, observation, heldUntil - 5000)).toMatchObject({
    reason: "HookFailed",
    attempts: 0,
    completionTime: "2030-01-01T00:00:00Z",
    heldUntil: "2030-01-01T00:10:00Z",
  });
});

it("the Job's own deadline leaves room for the hold", () =>
  expect(jobDeadlineSeconds(plan) - jobDeadlineSeconds(planOf({ size: 2 }))).toBe(600));

it.each([
  ["is left alone while the lead holds", pod(0, ready), {}, 0, [true, true]],
  ["is left to fail by the lead's exit", ended(3, held), {}, 0, [false, true]],
  ["is stopped if it would replace the lead", ended(255, held), {}, 0, [false, false]],
  ["is stopped if the lead is deleted", pod(0, ready, deleted), {}, 0, [false, false]],
  ["is stopped by suspend", pod(0, ready), { suspend: true }, 0, [false, false]],
  ["is stopped if the lead outstays its hold", pod(0, ready), {}, heldUntil + 61_000, [false, false]],
])("the Job of held work %s", (_, lead, spec, now, expected) => {
  const cluster = { spec, status: { heldUntil: "2030-01-01T00:10:00Z" } };
  const { isHeld, isLeftUntil } = holdOf(cluster, ranksOf([lead])[0], now);
  expect([isHeld, !!isLeftUntil]).toEqual(expected);
});
