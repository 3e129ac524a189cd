import { expect } from "vitest";
import { batches } from "../../src/infinispan/api/batch.ts";
import {
  admissionBindings,
  admissionPolicies,
  configMaps,
  jobs,
  pods,
  services,
} from "../../src/kube/resources.ts";
import { stuck } from "../support/batch-site.ts";
import { muster } from "../support/cli.ts";
import { clusterTest } from "../support/fixtures.ts";
import { client } from "../support/site.ts";
import { flux, images, mpich, plain } from "../support/specs.ts";
import { until } from "../support/until.ts";

/*
 * What autoscalers, GKE Autopilot and Istio need of a job. None of them runs here, so these tests check what
 * they would read, and act out their refusals. The pods name a scheduler that does not exist, so none starts.
 */

const pod = { schedulerName: "nobody" };
const work = { command: "true" };
const stays = {
  "karpenter.sh/do-not-disrupt": "true",
  "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
};

async function templateOf(site, spec, name) {
  await site.create(spec, name);
  return (await until(() => site.get(jobs, name))).spec.template;
}

clusterTest(
  "a job's pods ask autoscalers to leave their nodes, unless the user says otherwise",
  async ({ site }) => {
    await site.create(plain(work, { pod, services: [{ name: "db", image: images.mpi }] }));
    for (const each of [await until(() => site.pod(0)), await until(() => site.get(pods, "c-services"))])
      expect(each.metadata.annotations).toMatchObject(stays);
    const annotations = { "karpenter.sh/do-not-disrupt": "false" };
    const { metadata } = await templateOf(site, plain(work, { pod: { ...pod, annotations } }), "movable");
    expect(metadata.annotations).toMatchObject(annotations);
  },
);

clusterTest("the pods of a Batch and of a Service ask the same of autoscalers", async ({ batch }) => {
  await batch.add(batches, "b", { spec: stuck() });
  const job = await until(() => batch.get(jobs, "b"));
  expect(job.spec.template.metadata.annotations).toMatchObject(stays);
  const { stdout } = await muster(["render", "examples/call-service.yaml", "-o", "json"]);
  const { metadata } = JSON.parse(stdout).items.find(({ kind }) => kind === "Pod");
  expect(metadata.annotations).toMatchObject(stays);
});

clusterTest(
  "by default a lone pod has no affinity, and a pod under half a CPU no anti-affinity",
  async ({ site }) => {
    const kindsOf = async (name, cpu, more) => {
      const spec = plain({ ...work, resources: { limits: { cpu } } }, { size: 2, pod, ...more });
      return Object.keys((await templateOf(site, spec, name)).spec.affinity ?? {});
    };
    expect(await kindsOf("small", "250m")).toEqual(["podAffinity"]);
    expect(await kindsOf("lone", "1", { size: 1 })).toEqual([]);
    expect(await kindsOf("large", "500m")).toEqual(["podAffinity", "podAntiAffinity"]);
    expect(await kindsOf("asked", "250m", { spread: "required" })).toEqual([
      "podAffinity",
      "podAntiAffinity",
    ]);
  },
);

clusterTest(
  "a preference of Muster's that the cluster refuses is left out, with a warning",
  async ({ site, onTestFinished }) => {
    const metadata = { name: site.namespace };
    const keepsNode =
      "object.spec.template.metadata.?annotations['cluster-autoscaler.kubernetes.io/safe-to-evict'].orValue('') == 'false'";
    const isExcluded =
      "object.spec.template.spec.?affinity.?podAffinity.hasValue() || has(object.spec.template.spec.nodeSelector)";
    const policy = await client.create(admissionPolicies, {
      metadata,
      spec: {
        matchConstraints: {
          namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": site.namespace } },
          resourceRules: [
            { apiGroups: ["batch"], apiVersions: ["v1"], operations: ["CREATE"], resources: ["jobs"] },
          ],
        },
        validations: [{ expression: `!(${keepsNode} && (${isExcluded}))`, message: "no extended run time" }],
      },
    });
    const binding = await client.create(admissionBindings, {
      metadata,
      spec: { policyName: metadata.name, validationActions: ["Deny"] },
    });
    onTestFinished(() =>
      Promise.all([client.delete(admissionBindings, binding), client.delete(admissionPolicies, policy)]),
    );
    const spot = { ...pod, nodeSelector: { "cloud.google.com/gke-spot": "true" } };
    const template = {
      metadata: { annotations: stays },
      spec: { ...spot, restartPolicy: "Never", containers: [{ name: "c", image: images.mpi }] },
    };
    const probe = { apiVersion: "batch/v1", kind: "Job", metadata: { name: "probe" }, spec: { template } };
    await until(async () => (await site.kubectl("create", "--dry-run=server", "-f", "-", probe)).code !== 0);

    const warningOf = async (name) =>
      (await site.reaches({ phase: "Starting" }, name)).conditions.find(({ type }) => type === "Warning")
        ?.message;
    const spread = await templateOf(site, plain(work, { size: 2, pod }), "spread");
    expect([spread.metadata.annotations, spread.spec.affinity]).toEqual([expect.objectContaining(stays), {}]);
    expect(await warningOf("spread")).toContain("no preference for one zone");
    const cheap = await templateOf(site, plain(work, { size: 2, pod: spot }), "cheap");
    expect(cheap.spec.affinity).toHaveProperty("podAffinity");
    expect(await warningOf("cheap")).toContain("an autoscaler may remove the pods' nodes");
  },
);

clusterTest(
  "the Service lists the pods' ports for a mesh, which leaves only guarded ports alone",
  async ({ site }) => {
    const main = { ...work, ports: [8888] };
    const exemption = "traffic.sidecar.istio.io/includeInboundPorts";
    const portsOf = async (name) => (await site.get(services, name)).spec.ports?.map(({ port }) => port);
    const settingsOf = async (name) =>
      JSON.parse((await site.get(configMaps, `${name}-entrypoint`)).data["settings.json"]);
    const guarded = await templateOf(site, mpich(main, { size: 2, pod }), "guarded");
    const { linkPort, probePort } = await settingsOf("guarded");
    expect(await portsOf("guarded")).toEqual(expect.arrayContaining([linkPort, 8888]));
    expect(guarded.metadata.annotations["traffic.sidecar.istio.io/excludeInboundPorts"]).toBe(
      String(probePort),
    );
    expect(guarded.metadata.annotations[exemption]).toBe((await portsOf("guarded")).join());
    const open = await templateOf(site, flux(main, { size: 2, pod }), "open");
    expect((await site.get(services, "open")).spec.ports).toContainEqual(
      expect.objectContaining({ name: "tcp-8050", port: 8050 }),
    );
    expect(open.metadata.annotations[exemption]).toBeUndefined();
  },
);
