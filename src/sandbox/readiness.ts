import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pause } from "../kube/backoff.ts";
import type { Client } from "../kube/client.ts";
import { configMaps, nodes, serviceAccounts } from "../kube/resources.ts";
import { SandboxError } from "./layout.ts";
import { isRunning, type State } from "./state.ts";

const timeoutMs = 120_000;

function readLog({ settings }: State, name: string): string {
  const file = join(settings.folder, "logs", `${name}.log`);
  return existsSync(file) ? readFileSync(file, "utf8").trim() : "";
}

/** The first component that the supervisor has had to restart five times. */
function crashLooping(state: State): string | undefined {
  const ended = [...readLog(state, "sandbox").matchAll(/^(\S+) ended with/gm)].map(([, name]) => name);
  return ended.find((name) => ended.filter((other) => other === name).length >= 5);
}

/**
 * Waits until `check` passes for a component. If it never does, the error quotes the log of the component
 * that failed.
 */
export async function waitFor(state: State, component: string, check: () => Promise<unknown>): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  while (Date.now() < deadline && isRunning(state) && !crashLooping(state)) {
    if (await check().catch(() => false)) return;
    await pause(100);
  }
  const culprit = isRunning(state) ? (crashLooping(state) ?? component) : "sandbox";
  const tail = readLog(state, culprit).split("\n").slice(-10).join("\n");
  throw new SandboxError(`${culprit} did not become ready; its log ends:\n${tail}`);
}

export function apiServerReady(state: State, client: Client): Promise<void> {
  return waitFor(state, "kube-apiserver", async () =>
    (await client.transport.open({ path: "/readyz" })).resume(),
  );
}

/** Resolves when a pod in the default namespace could start at once. */
export async function nodeReady(state: State, client: Client): Promise<void> {
  await waitFor(state, "kubelet", async () => {
    const [node] = await client.list(nodes);
    const ready = node?.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True");
    return ready && !node?.spec?.taints?.length;
  });
  await waitFor(
    state,
    "kube-controller-manager",
    async () =>
      (await client.get(serviceAccounts, { namespace: "default", name: "default" })) &&
      client.get(configMaps, { namespace: "default", name: "kube-root-ca.crt" }),
  );
}
