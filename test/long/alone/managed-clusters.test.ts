import { expect } from "vitest";
import { parseAllDocuments } from "yaml";
import { scenario } from "../../../src/frisbee/scenario/index.ts";
import { crds } from "../../../src/install/crds.ts";
import { admissionBindings, admissionPolicies, definitions, leases } from "../../../src/kube/resources.ts";
import { muster, startMuster } from "../../support/cli.ts";
import { test } from "../../support/fixtures.ts";
import { chart, helm } from "../../support/helm.ts";
import { client, kubectl, sandbox } from "../../support/site.ts";
import { mpich } from "../../support/specs.ts";
import { until } from "../../support/until.ts";

const asAdmin = ["--kubeconfig", sandbox.kubeconfig];
const install = (...flags) => muster(["install", ...flags, ...asAdmin]);
const oneOperator = ["--controllers", "minicluster", "--image", "localhost/absent:1", "--timeout", "0"];

/** The chart's objects as Argo CD gets them, from a Helm that cannot see the cluster. */
async function render(namespace, values) {
  const text = await helm("template", "muster", chart, "-n", namespace, { image: "x:1", ...values });
  return parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);
}

const apply = (namespace, items, ...flags) =>
  kubectl(namespace, "apply", ...flags, "-f", "-", { apiVersion: "v1", kind: "List", items });

/** Starts `muster operator` for every namespace, and resolves once its controller runs. */
async function startOperator(onTestFinished, ...flags) {
  const { child, output, done } = startMuster([
    "operator",
    "--controllers",
    "minicluster",
    ...flags,
    ...asAdmin,
  ]);
  const stop = () => (child.kill("SIGTERM"), done);
  onTestFinished(stop);
  await until(() => output.stderr.includes("controller started") || child.exitCode !== null);
  expect(output.stderr).toContain("controller started");
  return { output, stop };
}

/** Refuses users' writes to kube-system, as GKE Autopilot does. */
async function closeKubeSystem(onTestFinished) {
  const metadata = { name: "managed-namespace" };
  const all = { apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["CREATE", "UPDATE"] };
  const namespaceSelector = { matchLabels: { "kubernetes.io/metadata.name": "kube-system" } };
  const matchConstraints = { namespaceSelector, resourceRules: [{ ...all, scope: "Namespaced" }] };
  const validations = [{ expression: "request.userInfo.username == 'system:apiserver'", message: "managed" }];
  for (const [kind, spec] of [
    [admissionPolicies, { matchConstraints, validations }],
    [admissionBindings, { policyName: metadata.name, validationActions: ["Deny"] }],
  ]) {
    const created = await client.create(kind, { metadata, spec });
    onTestFinished(() => client.delete(kind, created));
  }
  const probe = { metadata: { name: "probe", namespace: "kube-system" } };
  await until(() =>
    client.create(leases, probe, { dryRun: "All" }).then(
      () => false,
      ({ message }) => message.includes("managed"),
    ),
  );
}

test("an operator gives way to one whose Lease is in kube-system, and install refuses to make a rival for it", async ({
  bare,
  onTestFinished,
}) => {
  const earlier = await startOperator(onTestFinished, "--lease-namespace", "kube-system");
  const later = await startOperator(onTestFinished);
  const hasSeen = ({ output }, name) => output.stderr.includes(`${bare.namespace}/${name}`);
  const suspended = mpich({ command: "true" }, { suspend: true });
  await bare.create(suspended, "first");
  await until(() => hasSeen(earlier, "first"));
  expect(await install(...oneOperator, "-n", bare.namespace)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("add --lease-namespace muster-system"),
  });
  expect(hasSeen(later, "first")).toBe(false);
  await earlier.stop();
  await bare.create(suspended, "second");
  await until(() => hasSeen(later, "second"));
});

test("install, the chart and operator need no write to kube-system", async ({ bare, onTestFinished }) => {
  await closeKubeSystem(onTestFinished);
  onTestFinished(() => muster(["uninstall", ...asAdmin]));
  expect.soft(await install(...oneOperator)).toMatchObject({ code: 0 });
  const objects = await render(bare.namespace, { crds: false });
  expect.soft(await apply(bare.namespace, objects, "--dry-run=server")).toMatchObject({ code: 0 });
  await startOperator(onTestFinished);
});

test("a chart that is rendered with no view of the cluster leaves Frisbee's CRD alone, and upgrades Muster's", async ({
  onTestFinished,
}) => {
  const takeOver = () => install("--crds-only", "--controllers", "scenario", "--take-over");
  const [{ metadata, spec }] = crds([scenario]);
  const { resourceVersion } = (await client.get(definitions, metadata)).metadata;
  onTestFinished(takeOver);
  const theirs = await client.replace(definitions, {
    metadata: { name: metadata.name, resourceVersion },
    spec,
  });

  const objects = await render("default", { controllers: ["scenario"] });
  const argo = (object, key) => object.metadata.annotations?.[`argocd.argoproj.io/${key}`];
  const firstWave = objects.filter((object) => argo(object, "sync-wave") < 0);
  const ours = objects.filter(({ kind }) => kind === definitions.kind);
  onTestFinished(() =>
    kubectl("default", "delete", "-f", "-", { apiVersion: "v1", kind: "List", items: firstWave }),
  );
  await apply("default", firstWave);
  // Argo CD pauses between waves, and the API server begins to enforce a policy meanwhile.
  await until(async () => (await apply("default", ours, "--dry-run=server")).code === 1, 30);
  for (const flags of [[], ["--server-side", "--force-conflicts"]])
    expect((await apply("default", ours, ...flags)).stderr).toContain("muster install --take-over");
  const now = await client.get(definitions, metadata);
  expect([now.spec, now.metadata.labels]).toEqual([theirs.spec, undefined]);

  expect(await takeOver()).toMatchObject({ code: 0 });
  expect(await apply("default", ours, "--server-side", "--force-conflicts")).toMatchObject({ code: 0 });
  expect(argo(await client.get(definitions, metadata), "sync-options")).toContain("Prune=false");
});
