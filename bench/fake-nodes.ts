// KWOK plays the kubelets of nodes that do not exist. The API server, the scheduler and the Job controller are real.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import type { KubeObject } from "../src/kube/objects.ts";
import { resource } from "../src/kube/resources.ts";
import { inParallel, until } from "./async.ts";
import { type OperatorProcess, startOperator } from "./operator-process.ts";
import type { BenchSandbox } from "./sandbox.ts";

const nodes = resource<KubeObject & { spec?: { taints?: object[] }; status?: object }>("v1", "Node");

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

/** Adds the nodes to the sandbox, and resolves with KWOK's process once all of them take pods. */
export async function addFakeNodes(
  sandbox: BenchSandbox,
  kwok: string,
  count: number,
): Promise<OperatorProcess> {
  const { client, folder, status } = sandbox;
  const file = join(folder, "stages.yaml");
  writeFileSync(file, stages.map((each) => stringify(each)).join("---\n"));
  const flags = [
    `--kubeconfig=${status.kubeconfig}`,
    `--config=${file}`,
    "--manage-nodes-with-label-selector=simulated",
    "--cidr=10.128.0.0/9",
    // KWOK renews a Lease four times in this period, and a node is lost after 50 seconds without one.
    "--node-lease-duration-seconds=120",
  ];
  const running = await startOperator(sandbox, kwok, flags, "Watch nodes");
  const names = Array.from({ length: count }, (_, index) => `fake-${index}`);
  await inParallel(names, 8, (name) =>
    client.create(nodes, { metadata: { name, labels: { ...fakeNodes, "kubernetes.io/hostname": name } } }),
  );
  await until(async () => (await client.list(nodes)).every(({ spec }) => !spec?.taints?.length), 2000, 300);
  return running;
}
