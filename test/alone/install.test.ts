import { expect } from "vitest";
import { installedKinds } from "../../src/install/objects.ts";
import { deployments, jobs, leases } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { muster } from "../support/cli.ts";
import { test } from "../support/fixtures.ts";
import { chart, helm } from "../support/helm.ts";
import { client, sandbox } from "../support/site.ts";
import { images, mpich } from "../support/specs.ts";
import { until } from "../support/until.ts";

const admin = (...args) => muster([...args, "--kubeconfig", sandbox.kubeconfig]);
const waiting = mpich({ command: "true" }, { pod: { schedulerName: "nobody" } });

async function installed() {
  const lists = await Promise.all(
    installedKinds.map((kind) =>
      client.list(kind, { labelSelector: "app.kubernetes.io/name=muster-operator" }),
    ),
  );
  return lists.flatMap((found, index) =>
    found.map(({ metadata }) => `${installedKinds[index].kind} ${metadata.namespace ?? ""}`.trim()),
  );
}

test("install serves every namespace, gives way to a narrower operator, and uninstall keeps users' objects", async ({
  bare,
  onTestFinished,
}) => {
  onTestFinished(() => admin("uninstall"));
  const stuck = await admin(
    "install",
    "--image",
    "localhost/absent:1",
    "--namespaced",
    "--replicas",
    "1",
    "--timeout",
    "4",
  );
  expect(stuck).toMatchObject({ code: 1, stderr: expect.stringContaining("not ready after 4 s") });
  expect(await admin("install", "--image", images.operator)).toMatchObject({ code: 0 });
  expect((await installed()).filter((name) => name.startsWith("Role "))).toEqual(["Role muster-system"]);
  await bare.create(waiting);
  await bare.reaches({ phase: "Starting" });

  const can = async (user, ...request) =>
    (await bare.kubectl("auth", "can-i", ...request, "--kubeconfig", user)).stdout.trim();
  const [viewer, editor] = [await bare.user("viewer", "view"), await bare.user("editor", "edit")];
  const answers = [
    can(viewer, "list", "batches"),
    can(viewer, "create", "mc"),
    can(editor, "create", "calls"),
    can(editor, "patch", "mc", "--subresource=status"),
  ];
  expect(await Promise.all(answers)).toEqual(["yes", "no", "yes", "no"]);

  // A namespaced operator starts only after the cluster-wide one has given up that namespace.
  const local = await bare.startOperator();
  expect(local.output.stderr).toContain("waiting in case an operator for more namespaces");
  local.child.kill("SIGSTOP");
  await bare.create(waiting, "local");
  await client.create(miniClusters, { metadata: { name: "wide", namespace: "default" }, spec: waiting });
  await until(() => client.get(jobs, { name: "wide", namespace: "default" }));
  expect((await bare.status("local")).observedGeneration).toBe(0);
  local.child.kill("SIGCONT");
  await bare.reaches({ phase: "Starting" }, "local");
  await bare.kubectl("delete", "mc/wide", "-n", "default");

  const lease = () => client.get(leases, { name: "muster-operator", namespace: "muster-system" });
  expect(await installed()).toContain("Deployment muster-system");
  expect(await lease()).toBeDefined();
  expect((await admin("uninstall")).stdout).toContain("deployment/muster-operator deleted");
  expect([await installed(), await lease()]).toEqual([[], undefined]);
  expect([(await bare.status()).phase, (await bare.list(jobs)).length, await bare.list(deployments)]).toEqual(
    ["Starting", 2, []],
  );
});

test("uninstalling the chart keeps the CRDs and users' objects", async ({ bare }) => {
  const release = ["muster", "-n", bare.namespace];
  await helm("install", ...release, chart, "--take-ownership", "--force-conflicts", {
    image: "localhost/absent:1",
    controllers: ["minicluster"],
  });
  const { metadata } = await bare.create(waiting);
  expect(await installed()).toContain(`Deployment ${bare.namespace}`);
  expect(await helm("uninstall", ...release)).toContain(
    "[CustomResourceDefinition] miniclusters.flux-framework.org",
  );
  expect([await installed(), (await bare.get(miniClusters)).metadata]).toEqual([[], metadata]);
  expect((await admin("install", "--crds-only", "--controllers", "minicluster")).code).toBe(0);
});

test("once a namespace is prepared, its admin installs and upgrades the operator, with the CLI or with Helm", async ({
  bare,
  onTestFinished,
}) => {
  const team = ["-n", bare.namespace];
  onTestFinished(() => admin("uninstall", ...team));
  const kubeconfig = await bare.user("lead", "admin");
  const asLead = (...args) => muster([...args, ...team, "--operator-only", "--kubeconfig", kubeconfig]);
  const install = (...flags) => asLead("install", "--image", images.operator, "--replicas", "1", ...flags);
  expect(await install()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("muster install --prepare -n"),
  });
  expect((await admin("install", "--prepare", ...team)).code).toBe(0);
  expect(await install()).toMatchObject({ code: 0 });
  await bare.create(waiting);
  await bare.reaches({ phase: "Starting" });
  expect((await admin("install", "--prepare", ...team)).stdout).not.toContain("deleted");
  expect(await install("--run-metrics", "5")).toMatchObject({ code: 0 });
  expect((await asLead("uninstall")).stdout).toContain("deployment/muster-operator deleted");

  const release = ["muster", chart, ...team, "--kubeconfig", kubeconfig];
  const values = { image: images.operator, replicas: 1, namespaced: true, crds: false, rights: false };
  await helm("install", ...release, values);
  await helm("upgrade", ...release, { ...values, runMetrics: 5 });
  await bare.create(waiting, "second");
  await bare.reaches({ phase: "Starting" }, "second");
  await helm("uninstall", "muster", ...team);
});
