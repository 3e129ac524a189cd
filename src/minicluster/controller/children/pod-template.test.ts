import { expect, it } from "vitest";
import { planOf } from "../../../../test/support/plans.ts";
import { podTemplate } from "./pod-template.ts";
import { servicesPod } from "./services.ts";

const podOf = (spec) => podTemplate(planOf(spec)).spec;
const withMain = (main, ...sidecars) => ({
  containers: [{ image: "app", runFlux: true, ...main }, ...sidecars],
});
const mountsOf = ({ volumeMounts }) =>
  Object.fromEntries(volumeMounts.map(({ mountPath, name }) => [mountPath, name]));
const noView = { flux: { container: { disable: true } } };

it("the pod has the Flux Operator's names and labels, and Muster's labels win over the user's", () => {
  const { metadata, spec } = podTemplate(
    planOf({ pod: { labels: { app: "mine", team: "a" } }, ...withMain({ name: "ignored" }) }),
  );
  expect(metadata.labels).toMatchObject({
    app: "flux-operator",
    "app.kubernetes.io/name": "c",
    namespace: "default",
    "hpa-selector": "c",
    team: "a",
  });
  expect(spec).toMatchObject({ subdomain: "c", restartPolicy: "Never", automountServiceAccountToken: false });
  expect([spec.containers[0].name, spec.initContainers[0].name]).toEqual(["c", "flux-view"]);
});

it("pod.resources are requests, and never overhead", () => {
  const pod = podOf({
    pod: { resources: { cpu: 2, memory: "1Gi" } },
    ...withMain({ resources: { requests: { cpu: 1 } } }),
  });
  expect([pod.overhead, pod.containers[0].resources.requests]).toEqual([
    undefined,
    { cpu: 1, memory: "1Gi" },
  ]);
});

it("every pod setting passes through, nodeAffinity without the default affinity too", () => {
  const same = {
    securityContext: { runAsNonRoot: true, fsGroup: 5, sysctls: [{ name: "a", value: "b" }] },
    tolerations: [{ key: "gpu", operator: "Exists" }],
    nodeSelector: { pool: "a" },
    ...{
      serviceAccountName: "s",
      runtimeClassName: "r",
      schedulerName: "x",
      dnsPolicy: "Default",
      hostIPC: true,
      hostPID: true,
    },
  };
  const pod = podOf({
    network: { disableAffinity: true },
    pod: { ...same, nodeAffinity: { zone: ["a", "b"] } },
  });
  expect(pod).toMatchObject(same);
  const nodeSelectorTerms = [{ matchExpressions: [{ key: "zone", operator: "In", values: ["a", "b"] }] }];
  expect(pod.affinity).toEqual({
    nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } },
  });
});

it("the former security fields are merged or lifted", () => {
  const pod = podOf(
    withMain({
      securityContext: {
        addCapabilities: ["A", "B"],
        capabilities: { add: ["A"] },
        fsGroup: 7,
        supplementalGroups: [8],
      },
    }),
  );
  expect(pod.containers[0].securityContext).toEqual({ capabilities: { add: ["A", "B"] } });
  expect(pod.securityContext).toEqual({ fsGroup: 7, supplementalGroups: [8] });
});

it("init containers take the main container's restrictions and QoS class, but not its privileges or devices", () => {
  const securityContext = { privileged: true, runAsUser: 9, capabilities: { add: ["A"], drop: ["B"] } };
  for (const init of podOf(
    withMain({ securityContext, resources: { limits: { cpu: 1, "nvidia.com/gpu": 1 } } }),
  ).initContainers) {
    expect([init.securityContext, init.resources]).toEqual([
      { runAsUser: 9, capabilities: { drop: ["B"] } },
      { limits: { cpu: 1 } },
    ]);
  }
});

it("with the view off, no view is pulled and nothing covers /opt/software", () => {
  const pod = podOf(noView);
  expect(pod.initContainers).toEqual([]);
  expect(mountsOf(pod.containers[0])).not.toHaveProperty(["/opt/software"]);
});

it("a container inherits earlier mounts, and has its own path for a shared key", () => {
  const first = {
    volumes: { data: { path: "/a", claimName: "claim" } },
    existingVolumes: { old: { path: "/old" } },
  };
  const volumes = { old: { storageClass: "hostpath", path: "/host" } };
  const pod = podOf({
    ...noView,
    volumes,
    ...withMain(first, {
      name: "s",
      volumes: { data: { path: "/b" }, csi: { path: "/c", csiDriver: "d", csiDriverAttributes: { k: "v" } } },
    }),
  });
  expect(mountsOf(pod.containers[0])).toMatchObject({ "/a": "data", "/old": "old" });
  expect(mountsOf(pod.initContainers[0])).toMatchObject({ "/b": "data", "/old": "old", "/c": "csi" });
  expect(mountsOf(pod.initContainers[0])).not.toHaveProperty(["/a"]);
  expect(pod.volumes.slice(-3)).toMatchObject([
    { name: "data", persistentVolumeClaim: { claimName: "claim" } },
    { name: "old", hostPath: { path: "/host" } },
    { name: "csi", csi: { driver: "d", volumeAttributes: { k: "v" } } },
  ]);
});

it("only the main container can read the certificate", () => {
  const pod = podOf(withMain({}, { name: "s" }));
  const { name } = pod.volumes.find(({ projected }) => projected?.sources.some(({ secret }) => secret));
  expect(
    [...pod.initContainers, ...pod.containers]
      .filter((container) => Object.values(mountsOf(container)).includes(name))
      .map((c) => c.name),
  ).toEqual(["c"]);
});

it("pull secrets, tolerations and the scheduler reach the view and the services pod", () => {
  const pod = { tolerations: [{ operator: "Exists" }], schedulerName: "x" };
  const services = [{ name: "s", imagePullSecret: "three" }];
  const plan = planOf({
    pod,
    services,
    flux: { container: { imagePullSecret: "two" } },
    ...withMain({ imagePullSecret: "one", pullAlways: true }),
  });
  expect(podTemplate(plan).spec).toMatchObject({
    imagePullSecrets: [{ name: "one" }, { name: "two" }],
    containers: [{ imagePullPolicy: "Always" }],
  });
  expect(servicesPod(plan).spec).toMatchObject({
    ...pod,
    imagePullSecrets: [{ name: "three" }],
    hostname: "c-services",
    subdomain: "c",
  });
  expect(servicesPod(plan).metadata.labels).not.toHaveProperty(["hpa-selector"]);
});

it("podTemplate is merged last, by name, and its containers become native sidecars", () => {
  const containers = [
    { name: "c", env: [{ name: "A", value: "new" }], resources: { limits: { "rdma/ib": 1 } } },
    { name: "extra", image: "x" },
  ];
  const pod = podOf({
    ...noView,
    ...withMain({ environment: { A: "old", B: "kept" }, resources: { limits: { cpu: 1 } } }),
    podTemplate: { spec: { hostNetwork: true, containers } },
  });
  expect(pod.containers).toMatchObject([
    {
      image: "app",
      env: expect.arrayContaining([
        { name: "A", value: "new" },
        { name: "B", value: "kept" },
      ]),
      resources: { limits: { cpu: 1, "rdma/ib": 1 } },
    },
  ]);
  expect(pod).toMatchObject({
    hostNetwork: true,
    dnsPolicy: "ClusterFirstWithHostNet",
    initContainers: [{ name: "extra", restartPolicy: "Always" }],
  });
  expect(pod.affinity.podAntiAffinity).toHaveProperty("requiredDuringSchedulingIgnoredDuringExecution");
});
