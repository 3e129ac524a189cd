import { join } from "node:path";
import { pause } from "../kube/backoff.ts";
import type { Client } from "../kube/client.ts";
import { configMaps, nodes, serviceAccounts } from "../kube/resources.ts";
import { SandboxError } from "./layout.ts";
import { readIfPresent } from "./processes.ts";
import { controlPlaneOf, type Machine } from "./settings.ts";
import { isRunning, type State } from "./state.ts";

const timeoutMs = 120_000;
const healthTaints = ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

interface NodeReport {
  conditions?: { type: string; status: string }[];
  nodeInfo?: { bootID: string };
}

function readLog({ folder }: Machine, name: string): string {
  return readIfPresent(join(folder, "logs", `${name}.log`))?.trim() ?? "";
}

/** The first component that a machine's supervisor has had to restart five times since its log had this length. */
function crashLooping(machine: Machine, since: number): string | undefined {
  const log = readLog(machine, "sandbox").slice(since);
  const ended = [...log.matchAll(/^(\S+) ended with/gm)].map(([, name]) => name);
  return ended.find((name) => ended.filter((other) => other === name).length >= 5);
}

/**
 * Waits until `check` passes for a component. If it never does, the error quotes the log of the component
 * that failed.
 */
export async function waitFor(
  state: State,
  machine: Machine,
  component: string,
  check: () => Promise<unknown>,
): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  const since = readLog(machine, "sandbox").length;
  while (Date.now() < deadline && isRunning(state) && !crashLooping(machine, since)) {
    if (await check().catch(() => false)) return;
    await pause(100);
  }
  const culprit = isRunning(state) ? (crashLooping(machine, since) ?? component) : "sandbox";
  const tail = readLog(machine, culprit).split("\n").slice(-10).join("\n");
  const place = machine.index > 0 ? ` on ${machine.name}` : "";
  throw new SandboxError(`${culprit} did not become ready${place}; its log ends:\n${tail}`);
}

export function apiServerReady(state: State, client: Client): Promise<void> {
  return waitFor(state, controlPlaneOf(state.settings), "kube-apiserver", async () =>
    (await client.transport.open({ path: "/readyz" })).resume(),
  );
}

/** Resolves when a node has reported since its last boot, and Kubernetes would schedule pods on it. */
export function nodeReady(state: State, client: Client, machine: Machine): Promise<void> {
  return waitFor(state, machine, "kubelet", async () => {
    const node = await client.get(nodes, { name: machine.name });
    const { conditions = [], nodeInfo } = (node?.status ?? {}) as NodeReport;
    return (
      nodeInfo?.bootID === readIfPresent(join(machine.folder, "sysctl/boot_id"))?.trim() &&
      conditions.some(({ type, status }) => type === "Ready" && status === "True") &&
      !node?.spec?.taints?.some(({ key }) => healthTaints.includes(key))
    );
  });
}

/** Resolves when the default namespace has all that a pod needs. */
export function namespaceReady(state: State, client: Client): Promise<void> {
  return waitFor(
    state,
    controlPlaneOf(state.settings),
    "kube-controller-manager",
    async () =>
      (await client.get(serviceAccounts, { namespace: "default", name: "default" })) &&
      client.get(configMaps, { namespace: "default", name: "kube-root-ca.crt" }),
  );
}
