import { randomBytes } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { inject } from "vitest";
import { operatorRole, readerRole } from "../../src/install/role.ts";
import { kinds } from "../../src/kinds.ts";
import { Client } from "../../src/kube/client.ts";
import { openLog } from "../../src/kube/logs.ts";
import {
  events,
  jobs,
  leases,
  namespaces,
  pathOf,
  pods,
  resource,
  serviceAccounts,
} from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { start, startMuster } from "./cli.ts";
import { writeTree } from "./desk.ts";
import { startProxy, writeKubeconfig } from "./proxy.ts";
import { images, manifest } from "./specs.ts";
import { until } from "./until.ts";

export const sandbox = inject("sandbox");
export const client = Client.connect({ kubeconfig: sandbox.kubeconfig, env: {} });
export const rbac = (kind) => resource("rbac.authorization.k8s.io/v1", kind);
let roles;

/** Runs kubectl as the administrator. An object, if it comes last, is its standard input. */
export function kubectl(namespace, ...args) {
  const input = typeof args.at(-1) === "object" ? JSON.stringify(args.pop()) : "";
  const flags = ["-n", namespace, "--cache-dir", join(sandbox.kubeconfig, "../kubectl-cache"), ...args];
  return start(join(sandbox.kubectlFolder, "kubectl"), flags, {
    env: { KUBECONFIG: sandbox.kubeconfig },
    input,
  }).done;
}

/** Gives a service account a ClusterRole in its namespace, and waits until the API server's cache has the binding. */
async function bindRole(metadata, role) {
  const { name, namespace } = metadata;
  await client.create(rbac("RoleBinding"), {
    metadata,
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: role },
    subjects: [{ kind: "ServiceAccount", ...metadata }],
  });
  const [{ apiGroups, resources, verbs }] = (await client.get(rbac("ClusterRole"), { name: role })).rules;
  const spec = {
    user: `system:serviceaccount:${namespace}:${name}`,
    resourceAttributes: { namespace, group: apiGroups[0], resource: resources[0], verb: verbs[0] },
  };
  const reviews = resource("authorization.k8s.io/v1", "SubjectAccessReview");
  await until(async () => (await client.create(reviews, { metadata: {}, spec })).status.allowed);
}

/** One test's namespace, folder and operator. The operator has only its own role, and only there. */
export class Site {
  namespace = `t-${randomBytes(4).toString("hex")}`;
  folder = mkdtempSync(join(tmpdir(), "muster-test-"));
  /** A volume at /shared, through which pods and the test see the same files. */
  volumes = { shared: { path: "/shared", hostPath: join(this.folder, "shared") } };
  controllers = ["minicluster"];
  /** The folder whose dist/ has the operator to start. */
  operatorBuild = ".";
  #processes = [];

  async open() {
    const { namespace } = this;
    mkdirSync(this.path(""));
    chmodSync(this.path(""), 0o777);
    await client.create(namespaces, { metadata: { name: namespace } });
    await (roles ??= Promise.all(
      [operatorRole, readerRole].map((role) => client.apply(rbac("ClusterRole"), role)),
    ));
    const user = await this.user("operator", operatorRole.metadata.name);
    await client.create(rbac("ClusterRoleBinding"), {
      metadata: { name: namespace },
      roleRef: {
        apiGroup: "rbac.authorization.k8s.io",
        kind: "ClusterRole",
        name: readerRole.metadata.name,
      },
      subjects: [{ kind: "ServiceAccount", name: "operator", namespace }],
    });
    this.proxy = await startProxy(Client.connect({ kubeconfig: user, env: {} }), join(this.folder, "proxy"));
    await until(() => this.get(serviceAccounts, "default"));
  }

  /** A kubeconfig for a new service account, with a ClusterRole in this namespace or with no rights. */
  async user(name, role) {
    const metadata = { name, namespace: this.namespace };
    await client.create(serviceAccounts, { metadata });
    if (role) await bindRole(metadata, role);
    const path = `/api/v1/namespaces/${this.namespace}/serviceaccounts/${name}/token`;
    const { status } = await client.transport.json({ method: "POST", path, body: { spec: {} } });
    const cluster = {
      server: client.transport.credentials.server.origin,
      "certificate-authority": join(sandbox.kubeconfig, "../ca.crt"),
    };
    return writeKubeconfig(join(this.folder, name), cluster, { token: status.token }, this.namespace);
  }

  kinds() {
    return this.controllers.map((name) => kinds.find((kind) => kind.name === name).api.resource);
  }

  /** The operator's Lease is long, so that it outlasts a busy machine. A test of the Lease sets its own length. */
  spawnOperator(...flags) {
    const args = [
      "operator",
      "-n",
      this.namespace,
      "--kubeconfig",
      this.proxy.kubeconfig,
      "--controllers",
      this.controllers.join(),
      "--lease-seconds=120",
      ...flags,
    ];
    this.operator = this.#track(startMuster(args, { build: this.operatorBuild }));
    return this.operator;
  }

  async startOperator(...flags) {
    const operator = this.spawnOperator(...flags);
    await until(
      () =>
        operator.output.stderr.split("controller started").length > this.controllers.length ||
        operator.output.stderr.includes("waiting for the lease") ||
        operator.child.exitCode !== null,
    );
    if (operator.child.exitCode !== null) throw new Error(operator.output.stderr);
    return operator;
  }

  /** Kills the operator and deletes its Lease, so that the next operator need not wait for that to expire. */
  async killOperator() {
    this.operator.child.kill("SIGKILL");
    await this.operator.done;
    await this.#deleteAll(leases);
  }

  #deleteAll(kind) {
    const body = { propagationPolicy: "Background", gracePeriodSeconds: 1 };
    return client.transport.json({
      method: "DELETE",
      path: pathOf(kind, { namespace: this.namespace }),
      body,
    });
  }

  #track(started) {
    this.#processes.push(started);
    return started;
  }

  startMuster(command, args, input, cwd) {
    return this.#track(
      startMuster([command, "--namespace", this.namespace, ...args], {
        env: { KUBECONFIG: sandbox.kubeconfig },
        input,
        cwd,
      }),
    );
  }

  /** The user's own folder, in which `atDesk` runs a command. */
  get desk() {
    return writeTree(join(this.folder, "desk"), {});
  }

  atDesk(command, ...args) {
    return this.startMuster(command, args, "", this.desk);
  }

  /** Starts `muster submit` for a job named `c` in the sandbox's plainest image. A string of flags is split at spaces. */
  submit(flags, ...program) {
    return this.atDesk("submit", "--name", "c", "--image", images.mpi, ...flags.split(" "), "--", ...program);
  }

  muster(command, ...args) {
    return this.startMuster(command, args).done;
  }

  run(spec, ...flags) {
    return this.startMuster("run", ["-", ...flags], JSON.stringify(manifest(spec))).done;
  }

  kubectl(...args) {
    return kubectl(this.namespace, ...args);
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

  /** Waits for a status with these fields. Throws at once if the object ends without them. */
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

  /** The reasons of the Events that Muster has recorded in this namespace. */
  async eventReasons() {
    return (await this.list(events))
      .filter(({ source }) => source.component === "muster")
      .map(({ reason }) => reason);
  }

  /** Where the test finds a file that pods see in /shared. The four methods below take the same names. */
  path(name) {
    return join(this.folder, "shared", name);
  }

  has(name) {
    return existsSync(this.path(name));
  }

  read(name) {
    return this.has(name) ? readFileSync(this.path(name), "utf8") : "";
  }

  lines(name) {
    return this.read(name).split("\n").filter(Boolean);
  }

  write(name, text = "") {
    writeFileSync(this.path(name), text);
  }

  /** The namespace's objects, its pods' logs and the operator's log and last requests, for the report of a failed test. */
  async describe() {
    const logs = [];
    for (const { metadata } of await this.list(pods)) {
      logs.push(
        `${metadata.name}:\n${(await this.kubectl("logs", metadata.name, "--all-containers", "--tail=40")).stdout}`,
      );
    }
    return [
      (
        await this.kubectl(
          "get",
          "scenarios,clusters,cascades,chaos,mc,calls,virtualobjects,services.frisbee.dev,batches,jobs,pods",
        )
      ).stdout,
      ...logs,
      this.operator?.output.stderr,
      `The operator's end: ${this.operator?.child.exitCode ?? this.operator?.child.signalCode ?? "none"}. Its last requests:`,
      ...this.proxy.requests.slice(-8).map(({ method, url, status }) => `${method} ${url}: ${status}`),
    ].join("\n");
  }

  async close() {
    for (const { child } of this.#processes) child.kill("SIGKILL");
    this.proxy.close();
    // Deleting a namespace costs more requests than most tests make, so only a sandbox that stays up pays for it.
    if (process.env.MUSTER_TEST_SANDBOX)
      await client.delete(namespaces, { metadata: { name: this.namespace } });
    for (const kind of [...this.kinds(), jobs, pods, leases]) await this.#deleteAll(kind);
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
