import { describe, expect, it } from "vitest";
import { planOf } from "../../../../test/support/plans.ts";
import { exited, job, pod, ready } from "../../../../test/support/pod-states.ts";
import { currentPhaseOf } from "./progress.ts";
import { nameRanks, ranksOf } from "./ranks.ts";
import { finalPhaseOf } from "./result.ts";
import { attemptsOf } from "./times-and-attempts.ts";

const plan = planOf({ size: 2 });

describe("the final phase", () => {
  const evicted = {
    status: { conditions: [{ type: "DisruptionTarget", status: "True", reason: "PreemptionByScheduler" }] },
  };
  it.each([
    [
      "needs the lead's own success",
      job("Complete", "", { completedIndexes: "1" }),
      [],
      { phase: "Failed", reason: "OutcomeUnknown" },
    ],
    [
      "is success without the pods",
      job("Complete", "", { completedIndexes: "0" }),
      [],
      { phase: "Succeeded", exitCode: 0 },
    ],
    [
      "goes by the lead when the Job counts the workers that it removed as lost",
      job("Failed", "BackoffLimitExceeded", { completedIndexes: "0" }),
      [pod(0, exited(0, "exitCode=0\n")), pod(1, exited(75), { deletionTimestamp: "now" })],
      { phase: "Succeeded", exitCode: 0 },
    ],
    [
      "gives the true code and its signal",
      job("Failed", "PodFailurePolicy"),
      [pod(0, exited(1, "exitCode=137\n"))],
      { exitCode: 137, message: "the work exited with 137 (SIGKILL)" },
    ],
    [
      "invents no code when the pod is gone",
      job("Failed", "PodFailurePolicy"),
      [],
      { reason: "OutcomeUnknown", exitCode: undefined },
    ],
    [
      "names the container that ran out of memory",
      job("Failed", "PodFailurePolicy"),
      [pod(1, exited(137, "", "OOMKilled"))],
      { reason: "OutOfMemory", message: expect.stringContaining("pod c-1: container c ran out of memory") },
    ],
    [
      "names an eviction",
      job("Failed", "BackoffLimitExceeded"),
      [pod(1, exited(128), evicted)],
      { message: expect.stringContaining("evicted (PreemptionByScheduler)") },
    ],
  ])("%s", (_, ended, pods, expected) =>
    expect(finalPhaseOf(plan, ended, ranksOf(pods))).toMatchObject(expected),
  );

  it("never blames a pod that the Job deleted because it had failed", () => {
    const failedJob = job("FailureTarget", "BackoffLimitExceeded");
    failedJob.status.conditions[0].lastTransitionTime = "2026-01-01T00:00:10Z";
    const deleted = (index, second) => {
      const terminated = { exitCode: 143, finishedAt: `2026-01-01T00:00:${second}Z` };
      return pod(
        index,
        { state: { terminated } },
        { uid: `${index}`, deletionTimestamp: "2026-01-01T00:00:00Z" },
      );
    };
    const blamed = (pods, seen) => finalPhaseOf(plan, failedJob, ranksOf(pods), seen).failure?.pod;
    expect(blamed([deleted(0, "10"), deleted(1, "08")])).toBe("c-1");
    expect(blamed([deleted(0, "10")])).toBeUndefined();
    expect(blamed([deleted(0, "10")], { lastRemoved: ranksOf([deleted(1, "10")])[0] })).toBe("c-1");
  });

  it("names a removed pod that matched the Job's failure policy, though it has gone", () => {
    const failedJob = job("Failed", "PodFailurePolicy");
    failedJob.status.conditions[0].message = "Container c for pod default/c-1 failed with exit code 1";
    const [lastRemoved] = ranksOf([pod(1, exited(143))]);
    expect(finalPhaseOf(plan, failedJob, [], { lastRemoved }).failure?.pod).toBe("c-1");
  });

  it("waits for the Job, whatever a pod says", () => {
    expect(finalPhaseOf(plan, job("Suspended"), ranksOf([pod(0, exited(0, "exitCode=0"))]))).toBeUndefined();
  });
});

it("a lost worker is named while the rest runs, and forgotten once it is replaced", () => {
  const lost = pod(1, exited(75, "message=its broker exited with 1"), { creationTimestamp: "1" });
  const phaseWith = (...more) =>
    currentPhaseOf(plan, job("Suspended"), ranksOf([pod(0, ready), lost, ...more]));
  expect(phaseWith()).toMatchObject({
    phase: "Running",
    reason: "PodLost",
    message:
      "rank 1 is being replaced: its broker exited with 1; after 1 lost pod the Job backs off for up to 10 s before it creates another",
  });
  expect(phaseWith(pod(1, ready, { creationTimestamp: "2" }))).toMatchObject({
    reason: "Running",
    message: "running on 2 pods",
  });
});

it("attempts add up across leads, and a lead is counted once", () => {
  const after = (status, ...pods) =>
    attemptsOf({ ...plan, cluster: { ...plan.cluster, status } }, ranksOf(pods));
  const first = after(undefined, pod(0, ready));
  const second = after(first, pod(0, exited(75, "attempts=3")), pod(0, ready, { name: "next" }));
  expect([first.attempts, second.attempts]).toEqual([1, 4]);
  expect(after(second, pod(0, ready, { name: "next" }))).toEqual({ attempts: 4, leads: { next: 1 } });
});

it("ranks are named as ranges, and a long list is cut", () => {
  expect([[3], [0, 1, 2, 5]].map(nameRanks)).toEqual(["rank 3", "ranks 0-2, 5"]);
  expect(nameRanks(Array.from({ length: 5000 }, (_, index) => index * 2))).toBe(
    "ranks 0, 2, 4, 6, 8, 10, 12, 14, …",
  );
});

it("an attempt that only a worker remembers is counted, and once", () => {
  const after = (status, ...pods) =>
    attemptsOf({ ...plan, cluster: { ...plan.cluster, status } }, ranksOf(pods));
  const next = pod(0, exited(1, "attempts=1\nearlierAttempts=2"), { name: "next" });
  const known = after(undefined, pod(0, ready));
  expect(after(known, next).attempts).toBe(3);
  // The lead on a node that was cut off may yet report that attempt itself.
  const corrected = after(known, pod(0, ready), next);
  expect(after(corrected, pod(0, exited(75, "attempts=2")), next).attempts).toBe(3);
});
