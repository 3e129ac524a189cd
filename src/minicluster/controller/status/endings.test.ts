import { describe, expect, it } from "vitest";
import { planOf } from "../../../../test/support/plans.ts";
import { exited, job, pod, ready } from "../../../../test/support/pod-states.ts";
import { withLeadsAccount } from "./failure.ts";
import { nodeFailure } from "./node-loss.ts";
import { currentPhaseOf } from "./progress.ts";
import { ranksOf } from "./ranks.ts";
import { finalPhaseOf, resultBeforeJob } from "./result.ts";

const plan = planOf({ size: 2 });
const condition = (type, fields) => ({ type, status: "True", ...fields });
const disrupted = condition("DisruptionTarget", { reason: "TerminationByKubelet" });
const failedPod = (main, status, more) => pod(1, main, { status: { phase: "Failed", ...status }, ...more });
const evicted = (message, ...conditions) => ({
  reason: "Evicted",
  message,
  conditions: [condition("Initialized"), ...conditions],
});
const resultOf = (...pods) => finalPhaseOf(plan, job("Failed", "PodFailurePolicy"), ranksOf(pods));

it.each([
  ["asks for a new pod", failedPod(exited(75)), "Lost"],
  ["gets SIGTERM before its scripts run", failedPod(exited(143)), "Lost"],
  ["is on a node that restarted", failedPod(exited(255, "", "Unknown")), "Lost"],
  ["is killed while it is evicted", failedPod(exited(137), { conditions: [disrupted] }), "Lost"],
  ["is killed for no known cause", failedPod(exited(137)), "Failed"],
  ["exits with a code that Muster does not know", failedPod(exited(42)), "Failed"],
  ["fails while it is evicted", failedPod(exited(3, "exitCode=3"), { conditions: [disrupted] }), "Failed"],
])("a pod that %s is judged by the evidence", (_, ended, state) =>
  expect(ranksOf([ended])[0].state).toBe(state),
);

const withInit = (index, main, phase, name, state) =>
  pod(index, main, { status: { phase, initContainerStatuses: [{ name, state }] } });

it("the message of an init container that has failed says where its output is, and no pod is said to be replaced", () => {
  const broken = withInit(0, { state: { waiting: {} } }, "Failed", "prep", exited(9).state);
  expect(resultOf(broken).message).toMatch(/prep exited with 9; see `muster logs c .*--rank 0 -c prep`$/);
  const removed = pod(1, ready);
  removed.metadata.deletionTimestamp = "2030-01-01T00:00:00Z";
  expect(currentPhaseOf(plan, job(), ranksOf([broken, removed])).message).not.toContain("replaced");
});

it("a sidecar that holds up the result is named", () => {
  const lead = withInit(0, exited(0, "exitCode=0"), "Running", "slow", { running: {} });
  expect(currentPhaseOf(plan, job(), ranksOf([lead, pod(1, ready)])).message).toContain(
    "the sidecar slow is stopping",
  );
});

describe("an eviction by the kubelet", () => {
  const low = (resource) =>
    `The node was low on resource: ${resource}. Threshold quantity: 100Mi, available: 9Mi. `;
  const using = "Container c was using 3Gi, request is 1Gi, has larger consumption of memory. ";
  it.each([
    ["a full emptyDir", evicted('Usage of EmptyDir volume "v" exceeds the limit "1Mi". '), "OutcomeUnknown"],
    ["a full disk", evicted(low("ephemeral-storage"), disrupted), "OutcomeUnknown"],
    ["a lack of inodes", evicted(low("inodes"), disrupted), "OutcomeUnknown"],
    ["the pod's own use of memory", evicted(low("memory") + using, disrupted), "OutOfMemory"],
  ])("for %s is final, although the Job would replace the pod", (_, status, reason) => {
    expect(resultBeforeJob(plan, ranksOf([pod(0, ready), failedPod(exited(75), status)]))).toMatchObject({
      reason,
      message: expect.stringContaining(status.message.trim()),
      failure: { pod: "c-1", node: "node" },
    });
  });

  it.each([
    ["of a pod within its memory request", evicted(low("memory"), disrupted)],
    [
      "before the pod was admitted",
      { reason: "Evicted", message: "The node had condition: [DiskPressure]. " },
    ],
  ])("%s is a loss", (_, status) => expect(ranksOf([failedPod(exited(75), status)])[0].state).toBe("Lost"));
});

describe("status.failure", () => {
  const blame = "task=2\npod=c-1\nnode=far\n";

  it("has the task's own exit code, and its lines whole, with no need of its pod", () => {
    const report = `exitCode=1\nmessage=task 2 died\r at 50%\n${blame}taskExitCode=139\nsignal=SIGSEGV\noutput=10%\rexitCode=0\x1flast\n`;
    expect(resultOf(pod(0, exited(1, report)))).toEqual({
      phase: "Failed",
      reason: "WorkloadFailed",
      message: "task 2 died\r at 50%",
      exitCode: 1,
      failure: {
        task: 2,
        pod: "c-1",
        node: "far",
        exitCode: 139,
        signal: "SIGSEGV",
        output: "10%\rexitCode=0\nlast",
      },
    });
  });

  it.each([
    [
      "a task",
      pod(0, exited(1, `exitCode=137\nreason=OutOfMemory\nmessage=task 2 in pod c-1 was killed\n${blame}`)),
    ],
    ["a whole container", failedPod(exited(137, "", "OOMKilled"))],
  ])("comes with the pod and the limit when %s is killed for memory", (_, ended) => {
    expect(resultOf(ended)).toMatchObject({
      reason: "OutOfMemory",
      message: expect.stringMatching(/^(task 2 in )?pod c-1.*; the memory limit is 1Gi$/),
      failure: { pod: "c-1" },
    });
  });

  it("gains the task and its lines from the lead when a worker reports its own failure", () => {
    const worker = failedPod(
      exited(1, "reason=OutOfMemory\nmessage=its broker was killed\npod=c-1\nnode=far\n"),
    );
    const [lead] = ranksOf([pod(0, exited(75, `${blame}output=allocating\n`))]);
    expect(withLeadsAccount(resultOf(worker), lead).failure).toEqual({
      task: 2,
      pod: "c-1",
      node: "far",
      output: "allocating",
    });
  });
});

describe("a pod on an unreachable node", () => {
  const at = "2026-01-01T00:00:00Z";
  const unready = (reason) => ({
    status: {
      phase: "Running",
      conditions: [{ type: "Ready", status: "False", reason, lastTransitionTime: at }],
    },
  });
  const wasRunning = (spec) => {
    const each = planOf({ size: 2, ...spec });
    return { ...each, cluster: { ...each.cluster, status: { phase: "Running", leads: { "c-0": 1 } } } };
  };
  const lostLead = ranksOf([pod(0, ready, unready()), pod(1, ready)]);

  it("is named with the remedies, and the phase stays Running", () => {
    expect(currentPhaseOf(wasRunning(), job("Suspended"), lostLead)).toEqual({
      phase: "Running",
      reason: "NodeLost",
      message: expect.stringMatching(
        /with node node at .* pod c-0; .*spec\.nodeLoss.*--force.*out-of-service/,
      ),
      since: Date.parse(at),
    });
  });

  it("fails the work only if nodeLoss asks for that, and only after its time", () => {
    const failureWith = (nodeLoss) => nodeFailure(wasRunning({ nodeLoss }), lostLead);
    expect([failureWith(undefined), failureWith({})]).toEqual([undefined, undefined]);
    expect(failureWith({ action: "Fail", afterSeconds: 7 })).toMatchObject({
      at: Date.parse(at) + 7000,
      result: { reason: "NodeLost", failure: { pod: "c-0", node: "node" } },
    });
  });

  it("is not confused with one that its own kubelet calls unready", () => {
    expect(ranksOf([pod(0, { ...ready, ready: false }, unready("ContainersNotReady"))])[0].state).toBe(
      "Joining",
    );
  });
});

it.each([
  ["has vanished", exited(137, "The container could not be located", "ContainerStatusUnknown")],
  ["is shown as waiting", { state: { waiting: { reason: "ContainerCreating" } } }],
])("the result in a notice stands when the evicted lead's container %s", (_, main) => {
  const status = { phase: "Failed", ...evicted('Usage of EmptyDir volume "v" exceeds the limit "1Mi". ') };
  const resultWith = (notice) => {
    const ranks = ranksOf([pod(0, main, { status, uid: "u" })], 0, new Map([["u", notice]]));
    return finalPhaseOf(plan, job("Failed", "PodFailurePolicy"), ranks);
  };
  expect(resultWith({})).toMatchObject({ reason: "OutcomeUnknown" });
  expect(resultWith({ exitCode: 3 })).toMatchObject({ reason: "WorkloadFailed", exitCode: 3 });
  expect(resultWith({ exitCode: 0 })).toMatchObject({ reason: "Completed" });
});
