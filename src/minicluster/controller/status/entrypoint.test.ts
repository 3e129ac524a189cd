import { expect, it } from "vitest";
import { planOf } from "../../../../test/support/plans.ts";
import { exited, job, pod, ready } from "../../../../test/support/pod-states.ts";
import { currentPhaseOf } from "./progress.ts";
import { ranksOf } from "./ranks.ts";
import { finalPhaseOf, resultBeforeJob } from "./result.ts";
import { unreplacedWorker } from "./unreplaced.ts";

const plan = planOf({ size: 2, containers: [{ image: "app", command: "true", useEntrypoint: true }] });
const complete = job("Complete", "CompletionsReached", { completedIndexes: "0" });
const failedJob = job("Failed", "PodFailurePolicy");
const deleted = { deletionTimestamp: "2030-01-01T00:00:00Z", deletionGracePeriodSeconds: 30 };

function behind(index, main, more) {
  const made = pod(index, main, more);
  made.metadata.annotations["muster/entrypoint"] = "true";
  return made;
}

function ended(index, code, report, more) {
  const status = { phase: code ? "Failed" : "Succeeded" };
  return behind(index, exited(code, report, code ? "Error" : "Completed"), { status, ...more });
}

const skipped = { reason: "StartFailed", message: expect.stringMatching(/--no-entrypoint.*useEntrypoint/) };

it.each([
  ["exits with 0 and runs nothing", 0, "", skipped],
  ["fails and runs nothing", 1, "", skipped],
  ["runs nothing, and has the code of a lost pod", 255, "", skipped],
  ["is killed for running nothing", 137, "", skipped],
  ["swallows a failure", 0, "agentCode=3\nexitCode=3", { reason: "WorkloadFailed", exitCode: 3 }],
  ["swallows a failed post hook", 0, "agentCode=1\nexitCode=0\nreason=HookFailed", { reason: "HookFailed" }],
  ["swallows the refusal of a node", 0, "reason=StartFailed\nmessage=s390x", { message: "rank 0: s390x" }],
  ["turns a failure into a loss", 75, "agentCode=3\nexitCode=3", { reason: "WorkloadFailed", exitCode: 3 }],
  ["fails after a success", 9, "agentCode=0\nexitCode=0", { phase: "Succeeded" }],
  ["passes a success on", 0, "agentCode=0\nexitCode=0", { phase: "Succeeded" }],
  ["leaves the agent in the background", 0, "agentStarted=1", { reason: "OutcomeUnknown" }],
])("a lead whose ENTRYPOINT %s has the same result before the Job's and after", (_, code, report, result) => {
  const ranks = ranksOf([ended(0, code, report)]);
  expect(resultBeforeJob(plan, ranks)).toMatchObject(result);
  expect(finalPhaseOf(plan, code ? failedJob : complete, ranks)).toMatchObject(result);
});

it("a worker whose ENTRYPOINT runs nothing fails the work", () => {
  const ranks = ranksOf([behind(0, ready), ended(1, 0, "")]);
  expect(resultBeforeJob(plan, ranks)).toMatchObject({ ...skipped, failure: { pod: "c-1" } });
});

it("the Job is not stopped while it would still delete the failed pod, and its log with it", () => {
  const ending = ended(1, 0, "", { status: { phase: "Running" } });
  expect(resultBeforeJob(plan, ranksOf([behind(0, ready), ending]))).toBeUndefined();
  ending.status.containerStatuses.push({ name: "istio-proxy", state: { running: {} } });
  expect(resultBeforeJob(plan, ranksOf([behind(0, ready), ending]))).toMatchObject(skipped);
});

it.each([
  ["is deleted before its agent starts", ended(0, 143, "", deleted)],
  ["is on a node that restarted", behind(0, exited(255, "", "Unknown"), { status: { phase: "Failed" } })],
  ["is stopped by a suspension, and exits with 0", ended(0, 0, "agentCode=75", deleted)],
])("a pod that %s is only lost", (_, lost) => {
  expect([ranksOf([lost])[0].state, resultBeforeJob(plan, ranksOf([lost]))]).toEqual(["Lost", undefined]);
});

it("a complete Job is no success without the lead's report", () => {
  const resultWith = (...pods) => finalPhaseOf(plan, complete, ranksOf(pods))?.reason;
  expect([
    resultWith(),
    resultWith(ended(0, 0, "agentCode=75", deleted)),
    resultWith(behind(0, ready)),
  ]).toEqual(["OutcomeUnknown", "OutcomeUnknown", undefined]);
});

it("a lost worker that the Job counts as complete is not waited for", () => {
  const resultWith = (completedIndexes, ...workers) =>
    unreplacedWorker(plan, { status: { completedIndexes } }, ranksOf([behind(0, ready), ...workers]))
      ?.message;
  const lost = ended(1, 0, "agentCode=75", deleted);
  const message = expect.stringContaining("rank 1 was lost, and cannot be replaced");
  expect([resultWith("1", lost), resultWith("1"), resultWith("", lost)]).toEqual([
    message,
    message,
    undefined,
  ]);
});

it("a wait for the ENTRYPOINT is named, with its limit, once it is no longer short", () => {
  const waiting = behind(0, { started: false, state: { running: { startedAt: new Date(0).toISOString() } } });
  const messageAt = (now) => currentPhaseOf(plan, job(), ranksOf([waiting], now)).message;
  expect(messageAt(2000)).not.toContain("ENTRYPOINT");
  expect(messageAt(10_000)).toMatch(/^rank 0: the image's ENTRYPOINT .* 600 s .*--no-entrypoint/);
});
