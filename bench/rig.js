import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { cpus } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { rbac } from "../src/install/role.ts";
import { Client } from "../src/kube/client.ts";
import { openLog } from "../src/kube/logs.ts";
import { pathOf, resource, serviceAccounts } from "../src/kube/resources.ts";
import { watch } from "../src/kube/watch.ts";
import { run } from "../src/sandbox/commands.ts";

export const namespace = "default";

const sandbox = (...args) => run(process.execPath, ["dist/muster.js", "sandbox", ...args, "--name", "bench"]);
const flowSchemas = resource("flowcontrol.apiserver.k8s.io/v1", "FlowSchema");

export const takeDown = () => sandbox("down");

/** Polls until `read` gives something truthy. */
export async function until(read, pauseMs = 20, seconds = 900) {
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await setTimeout(pauseMs)) {
    const value = await read();
    if (value) return value;
  }
  throw new Error(`still false after ${seconds} s: ${read}`);
}

/** Calls `act` with each number below `count`, so many at once. */
export async function inParallel(count, width, act) {
  let next = 0;
  const work = async () => {
    while (next < count) await act(next++);
  };
  await Promise.all(Array.from({ length: width }, work));
}

/** A new sandbox, with one account that every contender uses. */
export class Rig {
  static async boot(dnsCacheSeconds = 0) {
    await takeDown();
    await sandbox("up", "--dns-cache", String(dnsCacheSeconds));
    const rig = new Rig(JSON.parse(await sandbox("status", "-o", "json")));
    await rig.#addAccount();
    return rig;
  }

  constructor(status) {
    this.status = status;
    this.folder = dirname(status.kubeconfig);
    this.client = Client.connect({ kubeconfig: status.kubeconfig, env: {} });
    this.kubeconfig = join(this.folder, "contender.kubeconfig");
    this.shared = join(this.folder, "shared");
    mkdirSync(this.shared);
  }

  /** The account has a FlowSchema of its own, so that the API server counts its requests apart. */
  async #addAccount() {
    const { client } = this;
    const metadata = { name: "contender", namespace };
    await client.create(serviceAccounts, { metadata });
    await client.create(rbac.clusterRoleBindings, {
      metadata: { name: metadata.name },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
      subjects: [{ kind: "ServiceAccount", ...metadata }],
    });
    const everything = {
      verbs: ["*"],
      apiGroups: ["*"],
      resources: ["*"],
      namespaces: ["*"],
      clusterScope: true,
    };
    const subjects = [{ kind: "ServiceAccount", serviceAccount: metadata }];
    const addFlow = (name, matchingPrecedence, resourceRules) =>
      client.create(flowSchemas, {
        metadata: { name },
        spec: {
          matchingPrecedence,
          priorityLevelConfiguration: { name: "workload-low" },
          rules: [{ subjects, resourceRules }],
        },
      });
    await addFlow("contender", 500, [everything]);
    await addFlow("contender-upkeep", 499, [
      { ...everything, resources: ["leases"] },
      { ...everything, verbs: ["watch"] },
    ]);
    const path = pathOf(serviceAccounts, { ...metadata, subresource: "token" });
    const { status } = await client.transport.json({
      method: "POST",
      path,
      body: { spec: { expirationSeconds: 86_400 } },
    });
    const config = JSON.parse(readFileSync(this.status.kubeconfig, "utf8"));
    config.users[0].user = { token: status.token };
    writeFileSync(this.kubeconfig, JSON.stringify(config));
  }

  /** How many requests the account has made, by the server's count, but for watches and Leases. */
  async requests() {
    return this.#sum(/^apiserver_flowcontrol_dispatched_requests_total\{flow_schema="contender",/);
  }

  /** How many writes anyone has made to MiniClusters, the kinds of their children and Events, or to one subresource. */
  writes(resources = "miniclusters|jobs|configmaps|secrets|services|pods|events", subresource = "\\w*") {
    return this.#sum(
      new RegExp(
        `^apiserver_request_total.*resource="(${resources})".*subresource="${subresource}",verb="(POST|PUT|PATCH|APPLY|DELETE)"`,
      ),
    );
  }

  async #sum(pattern) {
    const lines = (await text(await this.client.transport.open({ path: "/metrics" }))).split("\n");
    const counters = lines.filter((line) => pattern.test(line));
    if (counters.length === 0) throw new Error(`the API server has no metric like ${pattern}`);
    return counters.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
  }

  /** Stops or continues the controller manager. While it is stopped, Jobs get no pods. */
  signalControllerManager(signal) {
    const { keeper } = JSON.parse(readFileSync(join(this.folder, "state.json"), "utf8"));
    const pid = readFileSync(join(this.status.logs, "kube-controller-manager.pid"), "utf8");
    return run("nsenter", [
      `--pid=/proc/${keeper.pid}/ns/pid_for_children`,
      "bash",
      "-c",
      `kill -${signal} ${pid}`,
    ]);
  }

  add(kind, name, fields) {
    return this.client.create(kind, { ...fields, metadata: { ...fields.metadata, name, namespace } });
  }

  get(kind, name) {
    return this.client.get(kind, { namespace, name });
  }

  /** Watches an object until it passes a test. */
  async untilSeen(kind, name, test) {
    const stop = new AbortController();
    const signal = AbortSignal.any([stop.signal, AbortSignal.timeout(300_000)]);
    for await (const event of watch(this.client, kind, {
      namespace,
      fieldSelector: `metadata.name=${name}`,
      signal,
    })) {
      const object = event.object ?? event.objects?.[0];
      if (!object || !test(object)) continue;
      stop.abort();
      return object;
    }
    throw new Error(`the ${kind.kind} ${name} is not done after five minutes`);
  }

  async log(pod) {
    return text(await openLog(this.client, pod, { container: pod.spec.containers[0].name }));
  }

  /** Waits until the machine has finished with the last trial, as when containers are still being removed. */
  idle() {
    const idleMs = () => cpus().reduce((sum, { times }) => sum + times.idle, 0) / cpus().length;
    return until(async () => {
      const before = idleMs();
      await setTimeout(500);
      return idleMs() - before > 375;
    });
  }

  /** Costs the server little, however many there are. */
  async count(kind) {
    const { items, metadata } = await this.client.transport.json({
      path: pathOf(kind, { namespace }),
      query: { limit: 1 },
    });
    return items.length + (metadata.remainingItemCount ?? 0);
  }

  async clear(...kinds) {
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
