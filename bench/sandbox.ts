import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { Client } from "../src/kube/client.ts";
import { openLog } from "../src/kube/logs.ts";
import type { KubeObject } from "../src/kube/objects.ts";
import { configMaps, jobs, pathOf, pods, type Resource, services } from "../src/kube/resources.ts";
import { watch } from "../src/kube/watch.ts";
import { miniClusters } from "../src/minicluster/api/minicluster.ts";
import { run } from "../src/sandbox/commands.ts";
import { images } from "../src/sandbox/layout.ts";
import type { SandboxStatus } from "../src/sandbox/sandbox.ts";
import { readState } from "../src/sandbox/state.ts";
import { createCountedAccount } from "./api-requests.ts";
import { until } from "./async.ts";
import { untilMachineIsIdle } from "./machine.ts";

export const namespace = "default";

function sandboxCommand(...args: string[]): Promise<string> {
  return run(process.execPath, ["dist/muster.js", "sandbox", ...args, "--name", "bench"]);
}

export async function takeDownSandbox(): Promise<void> {
  await sandboxCommand("down");
}

/** The sandbox that the benchmarks run in. Its methods work on objects in the default namespace. */
export class BenchSandbox {
  readonly folder: string;
  /** The benchmark's own client. Its requests are not counted. */
  readonly client: Client;
  /** The kubeconfig for the programs that are measured. Their requests are counted. */
  readonly accountKubeconfig: string;

  /** Takes down the previous sandbox, and starts an empty one with these flags of `sandbox up`. */
  static async boot(...flags: string[]): Promise<BenchSandbox> {
    await takeDownSandbox();
    await sandboxCommand("up", ...flags);
    const status = JSON.parse(await sandboxCommand("status", "-o", "json")) as SandboxStatus;
    const sandbox = new BenchSandbox(status);
    const token = await createCountedAccount(sandbox.client, namespace);
    const config = JSON.parse(readFileSync(status.kubeconfig, "utf8")) as { users: object[] };
    const users = config.users.map((entry) => ({ ...entry, user: { token } }));
    writeFileSync(sandbox.accountKubeconfig, JSON.stringify({ ...config, users }));
    return sandbox;
  }

  static async bootWithFlux(...flags: string[]): Promise<BenchSandbox> {
    const sandbox = await BenchSandbox.boot(...flags);
    if (!sandbox.status.images.includes(images.flux))
      throw new Error("this measure needs a Flux; see docs/sandbox.md");
    return sandbox;
  }

  private constructor(readonly status: SandboxStatus) {
    this.folder = dirname(status.kubeconfig);
    this.client = Client.connect({ kubeconfig: status.kubeconfig, env: {} });
    this.accountKubeconfig = join(this.folder, "account.kubeconfig");
  }

  /** A volume at /shared, through which the benchmark sees what tasks write. */
  sharedVolume(): { path: string; hostPath: string } {
    const hostPath = join(this.folder, "shared");
    mkdirSync(hostPath, { recursive: true });
    return { path: "/shared", hostPath };
  }

  /** Runs a command of this build against the sandbox, and resolves with its output. */
  muster(command: string, ...args: string[]): Promise<string> {
    return run(process.execPath, [
      "dist/muster.js",
      command,
      "--kubeconfig",
      this.status.kubeconfig,
      ...args,
    ]);
  }

  /** The log of the first pod with these labels. */
  async logOf(labelSelector: string): Promise<string> {
    const [pod] = await this.client.list(pods, { namespace, labelSelector });
    if (!pod) throw new Error(`no pod has the labels ${labelSelector}`);
    return text(await openLog(this.client, pod, { container: pod.spec?.containers[0]?.name }));
  }

  leadLog(name: string): Promise<string> {
    return this.logOf(`job-name=${name},batch.kubernetes.io/job-completion-index=0`);
  }

  /** Suspends kube-controller-manager for the rest of this sandbox's life, so that Jobs get no more pods. */
  async stopControllerManager(): Promise<void> {
    const pidNamespace = `/proc/${readState(this.folder)?.keeper?.pid}/ns/pid_for_children`;
    const pid = readFileSync(join(this.status.logs, "kube-controller-manager.pid"), "utf8");
    await run("nsenter", [`--pid=${pidNamespace}`, "bash", "-c", `kill -STOP ${pid}`]);
  }

  create(kind: Resource, name: string, spec: object): Promise<KubeObject> {
    const object = { metadata: { name, namespace }, spec };
    return this.client.create(kind, object);
  }

  /** Watches an object until it meets the condition, and returns it. */
  async waitFor<T extends KubeObject>(
    kind: Resource<T>,
    name: string,
    condition: (object: T) => unknown,
  ): Promise<T> {
    const stop = new AbortController();
    const signal = AbortSignal.any([stop.signal, AbortSignal.timeout(300_000)]);
    for await (const event of watch(this.client, kind, {
      namespace,
      fieldSelector: `metadata.name=${name}`,
      signal,
    })) {
      if (event.type === "failed") continue;
      const object = event.type === "listed" ? event.objects[0] : event.object;
      if (!object || !condition(object)) continue;
      stop.abort();
      return object;
    }
    throw new Error(`the ${kind.kind} ${name} is not done after five minutes`);
  }

  /** Counts objects by listing only the first, so that polling does not load the API server. */
  async count(kind: Resource): Promise<number> {
    const { items, metadata } = await this.client.transport.json<{
      items: unknown[];
      metadata: { remainingItemCount?: number };
    }>({ path: pathOf(kind, { namespace }), query: { limit: 1 } });
    return items.length + (metadata.remainingItemCount ?? 0);
  }

  /** Deletes the last sample's objects, and waits until the node is empty and idle. */
  async cleanUp(): Promise<void> {
    await this.deleteAll(miniClusters, jobs, pods, configMaps);
    // The one Service that remains is the API server's.
    await until(async () => (await this.count(services)) === 1 && (await this.count(pods)) === 0, 200);
    await untilMachineIsIdle();
  }

  async deleteAll(...kinds: Resource[]): Promise<void> {
    const body = { propagationPolicy: "Background", gracePeriodSeconds: 0 };
    for (const kind of kinds)
      await this.client.transport.json({
        method: "DELETE",
        path: pathOf(kind, { namespace }),
        body,
        timeoutMs: 0,
      });
  }
}
