// KWOK plays the kubelets of nodes that do not exist. The API server, the scheduler and the Job controller are real.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import type { KubeObject } from "../src/kube/objects.ts";
import { resource } from "../src/kube/resources.ts";
import { readState } from "../src/sandbox/state.ts";
import { inParallel, until } from "./async.ts";
import { type OperatorProcess, startOperator } from "./operator-process.ts";
import type { BenchSandbox } from "./sandbox.ts";

const nodes = resource<KubeObject & { status?: { allocatable?: object } }>("v1", "Node");

/** The label of the fake nodes. */
export const fakeNodes = { simulated: "true" };
/** The label that makes a pod's container exit with 0. */
export const exitLabel = { exit: "true" };

const now = "{{ Now }}";
const container = { name: "{{ (index .spec.containers 0).name }}", image: "none", restartCount: 0 };

function conditions(status: string, ...types: string[]): object[] {
  return types.map((type) => ({ type, status, lastTransitionTime: now }));
}

function ended(phase: string, exitCode: number, message?: string): object {
  const terminated = { exitCode, message, startedAt: now, finishedAt: now };
  return {
    phase,
    conditions: conditions("False", "Ready"),
    containerStatuses: [{ ...container, ready: false, state: { terminated } }],
  };
}

/** One of KWOK's rules. Each key of `when` is a query, whose result must be among the values, or exist if `true`. */
function stage(
  name: string,
  kind: string,
  when: Record<string, string[] | boolean>,
  status?: object,
): object {
  const matchExpressions = Object.entries(when).map(([key, values]) =>
    Array.isArray(values)
      ? { key, operator: "In", values }
      : { key, operator: values ? "Exists" : "DoesNotExist" },
  );
  const next = status ? { statusTemplate: JSON.stringify(status) } : { delete: true };
  const spec = { resourceRef: { apiGroup: "v1", kind }, selector: { matchExpressions }, next };
  return { apiVersion: "kwok.x-k8s.io/v1alpha1", kind: "Stage", metadata: { name }, spec };
}

const [phase, deletion] = [".status.phase", ".metadata.deletionTimestamp"];
const resources = { cpu: "64", memory: "256Gi", pods: "110" };

const stages = [
  stage(
    "node",
    "Node",
    { ".status.allocatable": false },
    { allocatable: resources, capacity: resources, conditions: conditions("True", "Ready") },
  ),
  stage(
    "start",
    "Pod",
    { [phase]: ["Pending"], [deletion]: false },
    {
      phase: "Running",
      podIP: "{{ PodIPWith .spec.nodeName false .metadata.uid .metadata.name .metadata.namespace }}",
      conditions: conditions("True", "Initialized", "Ready"),
      containerStatuses: [{ ...container, ready: true, state: { running: { startedAt: now } } }],
    },
  ),
  stage(
    "exit",
    "Pod",
    { [phase]: ["Running"], [deletion]: false, ".metadata.labels.exit": true },
    ended("Succeeded", 0, "attempts=1\nexitCode=0\n"),
  ),
  stage("stop", "Pod", { [phase]: ["Pending", "Running"], [deletion]: true }, ended("Failed", 75)),
  stage("remove", "Pod", { [phase]: ["Succeeded", "Failed"], [deletion]: true }),
];

/**
 * Replaces the sandbox's controller manager with one that does not watch the nodes' health. Their heartbeats would use
 * much of a small machine, and would be missed when it is busy.
 */
async function ignoreHeartbeats(sandbox: BenchSandbox): Promise<OperatorProcess> {
  await sandbox.stopControllerManager();
  const program = join(readState(sandbox.folder)!.settings.programs.bin, "kube-controller-manager");
  const flags = [
    `--kubeconfig=${sandbox.status.kubeconfig}`,
    "--controllers=*,-node-lifecycle-controller",
    "--leader-elect=false",
    "--secure-port=0",
    "--kube-api-qps=200",
    "--kube-api-burst=400",
  ];
  return startOperator(sandbox, program, flags, "Starting job controller");
}

/** Adds the nodes to the sandbox, and resolves with the processes that keep them going. */
export async function addFakeNodes(
  sandbox: BenchSandbox,
  kwok: string,
  count: number,
): Promise<OperatorProcess[]> {
  const { client, folder, status } = sandbox;
  const file = join(folder, "stages.yaml");
  writeFileSync(file, stages.map((each) => stringify(each)).join("---\n"));
  const flags = [
    `--kubeconfig=${status.kubeconfig}`,
    `--config=${file}`,
    "--manage-nodes-with-label-selector=simulated",
    "--cidr=10.128.0.0/9",
    "--node-lease-duration-seconds=0",
  ];
  const running = [await ignoreHeartbeats(sandbox), await startOperator(sandbox, kwok, flags, "Watch nodes")];
  const names = Array.from({ length: count }, (_, index) => `fake-${index}`);
  await inParallel(names, 8, async (name) => {
    await client.create(nodes, {
      metadata: { name, labels: { ...fakeNodes, "kubernetes.io/hostname": name } },
    });
    // The API server taints a new node as not ready.
    await client.patch(nodes, { name }, { spec: { taints: null } });
  });
  await until(async () => (await client.list(nodes)).every(({ status }) => status?.allocatable), 2000, 300);
  return running;
}
