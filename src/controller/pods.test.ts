import { expect, it } from "vitest";
import { isStranded } from "./pods.ts";

const absent = { state: { waiting: { reason: "ContainerCreating" } } };
const created = { containerID: "containerd://1", state: { waiting: {} } };
const exited = (exitCode) => ({ containerID: "containerd://2", state: { terminated: { exitCode } } });

it.each([
  ["whose container was created and never started is", "False", [created], true],
  ["whose init container has succeeded is", "False", [exited(0), absent], true],
  ["whose sidecar ended with its node is", "False", [exited(255), absent], true],
  ["that still has its sandbox is not", "True", [created], false],
  ["that waits for its first sandbox is not", "False", [absent], false],
  ["whose init container has failed is not", "False", [exited(1), absent], false],
  ["that has run to its end is not", "False", [exited(0)], false],
])("a pending pod %s stranded", (_, hasSandbox, containers, expected) => {
  const status = {
    phase: "Pending",
    conditions: [{ type: "PodReadyToStartContainers", status: hasSandbox }],
    initContainerStatuses: containers.slice(0, -1),
    containerStatuses: containers.slice(-1),
  };
  expect(isStranded({ metadata: {}, status })).toBe(expected);
});
