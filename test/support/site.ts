import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { inject } from "vitest";
import { miniClusters } from "../../src/api/minicluster/kind.ts";
import { operatorRole } from "../../src/install/role.ts";
import { Client } from "../../src/kube/client.ts";
import { openLog } from "../../src/kube/logs.ts";
import { events, jobs, pods, resource, serviceAccounts } from "../../src/kube/resources.ts";
import { start, startMuster } from "./cli.ts";
import { startProxy, writeKubeconfig } from "./proxy.ts";
import { manifest } from "./specs.ts";
import { until } from "./until.ts";

export const sandbox = inject("sandbox");
export const client = Client.connect({ kubeconfig: sandbox.kubeconfig, env: {} });
export const namespaces = resource("v1", "Namespace");
const rbac = (kind) => resource("rbac.authorization.k8s.io/v1", kind);

/** One test's namespace, folder and operator. The operator has only its own role, and only there. */
export class Site {
  namespace = `t-${randomBytes(4).toString("hex")}`;
  folder = mkdtempSync(join(tmpdir(), "muster-test-"));
  /** A volume at /shared, through which pods and the test see the same files. */
  volumes = { shared: { path: "/shared", hostPath: join(this.folder, "shared") } };
  #processes = [];

  async open() {
    const { namespace } = this;
    mkdirSync(this.path(""));
    chmodSync(this.path(""), 0o777);
    await client.create(namespaces, { metadata: { name: namespace } });
    await client.apply(rbac("ClusterRole"), operatorRole);
    const user = await this.user("operator", operatorRole.metadata.name);
    this.proxy = await startProxy(Client.connect({ kubeconfig: user, env: {} }), join(this.folder, "proxy"));
    await until(() => this.get(serviceAccounts, "default"));
  }

  /** A kubeconfig for a new service account, with a ClusterRole in this namespace or with no rights. */
  async user(name, role) {
    const metadata = { name, namespace: this.namespace };
    await client.create(serviceAccounts, { metadata });
    const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: role };
    if (role)
      await client.create(rbac("RoleBinding"), {
        metadata,
        roleRef,
        subjects: [{ kind: "ServiceAccount", ...metadata }],
      });
    const path = `/api/v1/namespaces/${this.namespace}/serviceaccounts/${name}/token`;
    const { status } = await client.transport.json({ method: "POST", path, body: { spec: {} } });
    const cluster = {
      server: client.transport.credentials.server.origin,
      "certificate-authority": join(sandbox.kubeconfig, "../ca.crt"),
    };
    return writeKubeconfig(join(this.folder, name), cluster, { token: status.token }, this.namespace);
  }

  async startOperator(...flags) {
    const args = ["operator", "-n", this.namespace, "--kubeconfig", this.proxy.kubeconfig, ...flags];
    const operator = this.#track(startMuster(args));
    this.operator = operator;
    await until(
      () =>
        /controller started|waiting for the lease/.test(operator.output.stderr) ||
        operator.child.exitCode !== null,
    );
    if (operator.child.exitCode !== null) throw new Error(operator.output.stderr);
    return operator;
  }

  /** Kills the operator, and spares the next the wait for its Lease. */
  async killOperator() {
    this.operator.child.kill("SIGKILL");
    await this.operator.done;
    await this.kubectl("delete", "leases", "--all");
  }

  #track(started) {
    this.#processes.push(started);
    return started;
  }

  startMuster(command, args, input) {
    return this.#track(
      startMuster([command, "-n", this.namespace, ...args], {
        env: { KUBECONFIG: sandbox.kubeconfig },
        input,
      }),
    );
  }

  muster(command, ...args) {
    return this.startMuster(command, args).done;
  }

  run(spec, ...flags) {
    return this.startMuster("run", ["-", ...flags], JSON.stringify(manifest(spec))).done;
  }

  kubectl(...args) {
    const input = typeof args.at(-1) === "object" ? JSON.stringify(args.pop()) : "";
    const flags = ["-n", this.namespace, "--cache-dir", join(this.folder, "cache"), ...args];
    return start(join(sandbox.kubectlFolder, "kubectl"), flags, {
      env: { KUBECONFIG: sandbox.kubeconfig },
      input,
    }).done;
  }

  /** Runs a shell line on a rank, connected to Flux, and resolves with its output. */
  async shell(line, rank = 0, name = "c") {
    const { code, stdout, stderr } = await this.muster(
      "shell",
      name,
      "--rank",
      String(rank),
      "--",
      "bash",
      "-c",
      line,
    );
    if (code !== 0) throw new Error(`${line} exited with ${code}: ${stdout}${stderr}`);
    return stdout.trim();
  }

  get(kind, name = "c") {
    return client.get(kind, { namespace: this.namespace, name });
  }

  list(kind, labelSelector) {
    return client.list(kind, { namespace: this.namespace, labelSelector });
  }

  add(kind, name, fields) {
    return client.create(kind, {
      ...fields,
      metadata: { ...fields.metadata, name, namespace: this.namespace },
    });
  }

  patch(kind, patch, name = "c") {
    return client.patch(kind, { namespace: this.namespace, name }, patch);
  }

  async delete(kind, name = "c") {
    await client.delete(kind, await this.get(kind, name));
  }

  create(spec, name = "c") {
    return this.add(miniClusters, name, { spec });
  }

  edit(spec, name = "c") {
    return this.patch(miniClusters, { spec }, name);
  }

  async status(name = "c") {
    return (await this.get(miniClusters, name))?.status ?? {};
  }

  /** Waits for a status with these fields. Ending in another way fails at once. */
  reaches(fields, name = "c") {
    return until(async () => {
      const status = await this.status(name);
      if (Object.entries(fields).every(([field, value]) => status[field] === value)) return status;
      if (status.completionTime) throw new Error(`${name} ended as ${status.phase}: ${status.message}`);
    });
  }

  async ended(name = "c") {
    await until(async () => (await this.status(name)).completionTime, 170);
    return this.status(name);
  }

  /** Creates a MiniCluster, and resolves with its final status and the lead's log. */
  async complete(spec, name = "c") {
    await this.create(spec, name);
    return { ...(await this.ended(name)), log: await this.log(0, name) };
  }

  jobCondition(type, name = "c") {
    return until(async () =>
      (await this.get(jobs, name))?.status.conditions?.find((c) => c.type === type && c.status === "True"),
    );
  }

  /** The newest pod of a rank. */
  async pod(rank, name = "c") {
    const all = await this.list(pods, `job-name=${name},batch.kubernetes.io/job-completion-index=${rank}`);
    return all
      .sort((a, b) => a.metadata.creationTimestamp.localeCompare(b.metadata.creationTimestamp))
      .at(-1);
  }

  async log(rank = 0, name = "c", container = name) {
    const pod = await this.pod(rank, name);
    return pod
      ? openLog(client, pod, { container }).then(text, (error) => `(no log: ${error.message})`)
      : "(no pod)";
  }

  async eventReasons() {
    return (await this.list(events))
      .filter(({ source }) => source.component === "muster")
      .map(({ reason }) => reason);
  }

  path(name) {
    return join(this.folder, "shared", name);
  }

  read(name) {
    return existsSync(this.path(name)) ? readFileSync(this.path(name), "utf8") : "";
  }

  lines(name) {
    return this.read(name).split("\n").filter(Boolean);
  }

  write(name, text = "") {
    writeFileSync(this.path(name), text);
  }

  /** What a reader of a failed test wants to know. */
  async describe() {
    const logs = [];
    for (const { metadata } of await this.list(pods)) {
      logs.push(
        `${metadata.name}:\n${(await this.kubectl("logs", metadata.name, "--all-containers", "--tail=40")).stdout}`,
      );
    }
    return [(await this.kubectl("get", "mc,jobs,pods")).stdout, ...logs, this.operator?.output.stderr].join(
      "\n",
    );
  }

  async close() {
    for (const { child } of this.#processes) child.kill("SIGKILL");
    this.proxy.close();
    await client.delete(namespaces, { metadata: { name: this.namespace } });
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
