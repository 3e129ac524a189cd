import { describe, expect, it } from "vitest";
import { childrenFor } from "../../src/cli/render.ts";
import { mpiJob, pyTorchJob, replicas, translate } from "../support/kubeflow.ts";

const command = ["work"];
const mpi = ([launcherMain, launcherMore], [workerMain, workerMore], fields) =>
  mpiJob(
    {
      Launcher: replicas(1, { command, ...launcherMain }, launcherMore),
      Worker: replicas(2, workerMain, workerMore),
    },
    fields,
  );
const torch = ([masterMain, masterMore], [workerMain, workerMore], fields) =>
  pyTorchJob(
    {
      Master: replicas(1, { command, ...masterMain }, masterMore),
      Worker: replicas(2, { command, ...workerMain }, workerMore),
    },
    fields,
  );
const withPod = (pod, main = {}) => [main, { pod }];

/** The Job and the other children that the operator would make, with what loading the job has said. */
async function render(job) {
  const result = translate(job);
  expect(result.errors).toEqual([]);
  const children = await childrenFor(result.loaded, {});
  const find = (name) => children.find(({ kind }) => kind.kind === name)?.object;
  const { template } = find("Job").spec;
  return { ...result, find, template, pod: template.spec, container: template.spec.containers[0] };
}

it("the pods have the volumes of both templates, even where a name means two things", async () => {
  const mounts = (paths) => ({
    volumeMounts: Object.entries(paths).map(([name, mountPath]) => ({ name, mountPath })),
  });
  const claim = (name, claimName) => ({ name, persistentVolumeClaim: { claimName } });
  const { pod, container, warnings } = await render(
    mpi(
      withPod(
        { volumes: [claim("data", "input"), claim("home", "home")] },
        mounts({ data: "/input", home: "/home" }),
      ),
      withPod(
        { volumes: [claim("data", "scratch"), claim("same", "home")] },
        mounts({ data: "/scratch", same: "/home" }),
      ),
    ),
  );
  const claimAt = (path) =>
    pod.volumes.find(
      ({ name }) => name === container.volumeMounts.find(({ mountPath }) => mountPath === path).name,
    ).persistentVolumeClaim.claimName;
  expect(["/input", "/scratch", "/home"].map(claimAt)).toEqual(["input", "scratch", "home"]);
  expect(warnings).toEqual([expect.stringContaining("the claim input must allow that")]);
});

it("an init container runs in the pods that had it", async () => {
  const init = (name) => ({ name, image: "tool:1", command: [name] });
  const { pod } = await render(
    torch(
      withPod({ initContainers: [init("all"), init("fetch")] }),
      withPod({ initContainers: [init("all"), init("warm")] }),
    ),
  );
  const testOf = ({ name, command: words }) => [
    name,
    /INDEX" (\S+) 0/.exec(words.join(" "))?.[1],
    words.at(-1),
  ];
  expect(pod.initContainers.slice(1).map(testOf)).toEqual([
    ["all", undefined, "all"],
    ["warm", "!=", "warm"],
    ["fetch", "=", "fetch"],
  ]);
});

it("a sidecar stays, with Kubeflow's variables", async () => {
  const side = withPod({ containers: [{ name: "board", image: "board:1" }] });
  const { pod } = await render(torch(side, side));
  expect(pod.initContainers.at(-1)).toMatchObject({
    ...{ name: "board", restartPolicy: "Always" },
    env: expect.arrayContaining([{ name: "MASTER_ADDR", value: "c-master-0" }]),
  });
});

it("the pods are placed as the workers were, and the launcher's own placement is named", async () => {
  const term = { topologyKey: "zone", labelSelector: { matchLabels: { app: "train" } } };
  const placed = {
    nodeSelector: { pool: "gpu" },
    affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } },
  };
  const { pod, template, warnings } = await render(
    mpi(withPod({ nodeSelector: { pool: "cpu" } }), [
      {},
      { pod: placed, metadata: { labels: { app: "train" } } },
    ]),
  );
  expect(pod).toMatchObject(placed);
  expect(template.metadata.labels).toMatchObject({ app: "train", "training.kubeflow.org/job-name": "c" });
  expect(warnings).toEqual([expect.stringMatching(/^nodeSelector: .*Launcher.*is left out/)]);
});

it("a Master and workers of different sizes each get enough, and a launcher takes nothing more", async () => {
  const sized = (limits, requests) => [{ resources: { limits, requests } }];
  const [big, small] = [sized({ memory: "8Gi", cpu: 1 }), sized({ memory: "1Gi" }, { cpu: "2" })];
  expect((await render(torch(big, small))).container.resources).toEqual({
    requests: { memory: "8Gi", cpu: "2" },
    limits: { memory: "8Gi" },
  });
  const { container, warnings } = await render(mpi(big, small));
  expect([container.resources.limits, warnings]).toEqual([
    { memory: "1Gi" },
    [expect.stringContaining("more memory than a worker")],
  ]);
});

it.each([
  ["app", "Always"],
  ["host:5000/app", "Always"],
  ["app:latest", "Always"],
  ["app:1", "IfNotPresent"],
])("%s is pulled as Kubernetes would pull it", async (image, policy) => {
  expect((await render(mpi([{ image }], [{ image }]))).container.imagePullPolicy).toBe(policy);
});

it("only pods that name a service account get its token", async () => {
  const named = withPod({ serviceAccountName: "trainer" });
  expect((await render(torch(named, named))).pod.automountServiceAccountToken).toBe(true);
  expect((await render(torch([], []))).pod.automountServiceAccountToken).toBe(false);
});

it("a job whose name the server generates keeps its container's settings", async () => {
  const main = [{ envFrom: [{ secretRef: { name: "keys" } }] }];
  const { pod } = await render(torch(main, main, { metadata: { name: undefined, generateName: "train-" } }));
  expect([pod.containers[0].envFrom, pod.initContainers.length]).toEqual([main[0].envFrom, 1]);
});

const required = (key) => ({
  affinity: {
    podAffinity: {
      requiredDuringSchedulingIgnoredDuringExecution: [
        { topologyKey: "zone", labelSelector: { matchLabels: { [key]: "master" } } },
      ],
    },
  },
});
const mountOf = (path) =>
  withPod(
    { volumes: [{ name: "v", hostPath: { path } }] },
    { volumeMounts: [{ name: "v", mountPath: "/v" }] },
  );

it.each([
  [mpi(mountOf("/a"), mountOf("/b")), /^- name: v .*volumeMounts\[0\]: differs/],
  [mpi(withPod({ hostNetwork: true }), withPod({ hostNetwork: false })), /^hostNetwork: true .*differs/],
  [
    mpi([{ securityContext: { runAsUser: 1 } }], [{ securityContext: { runAsUser: 2 } }]),
    /^runAsUser: 1 .*differs/,
  ],
  [
    mpi(withPod({ containers: [{ name: "side", image: "s:1" }] }), []),
    /^- name: side .*a sidecar of only some pods/,
  ],
  [mpi(withPod({ initContainers: [{ name: "i", image: "s:1" }] }), []), /^- name: i .*needs a command/],
  [
    mpi(
      withPod({ initContainers: [{ name: "wait", image: "s:1", command: ["nslookup", "c-worker-0.c"] }] }),
      [],
    ),
    /^- name: wait .*mentions c-worker-.*remove it/,
  ],
  [
    torch([], withPod(required("training.kubeflow.org/replica-type"))),
    /^affinity: .*selects pods by training/,
  ],
  [mpi([], [], { runPolicy: { managedBy: "kueue.x-k8s.io/multikueue" } }), /^managedBy: .*another cluster/],
])("what one template cannot keep is refused at its line: %#", (job, error) => {
  expect(translate(job).errors).toEqual([expect.stringMatching(error)]);
});

describe("runPolicy", () => {
  it("keeps its limits, and a suspension that Kueue will not end", async () => {
    const runPolicy = {
      activeDeadlineSeconds: 60,
      ttlSecondsAfterFinished: 0,
      backoffLimit: 2,
      suspend: true,
    };
    expect(translate(mpi([], [], { runPolicy })).spec).toMatchObject({
      ...{ deadlineSeconds: 60, ttlSecondsAfterFinished: 0, retries: 2, backoffLimit: 2, suspend: true },
    });
    const labels = { "kueue.x-k8s.io/queue-name": "q" };
    const { spec, find } = await render(mpi([], [], { runPolicy, metadata: { labels } }));
    expect([spec.suspend, find("Job").metadata.labels]).toEqual([undefined, expect.objectContaining(labels)]);
  });

  const policy = (restartPolicy) => [{}, { restartPolicy }];
  const limit = (backoffLimit) => ({ runPolicy: { backoffLimit } });

  it.each([
    ["nothing asks for it", mpi([], []), undefined, 0],
    ["the launcher's Job would", mpi(policy("Never"), [], limit(3)), 3, 0],
    ["the launcher asks for it", mpi(policy("OnFailure"), []), 6, 0],
    ["v1 never restarts by default", mpi([], [], { version: "v1", ...limit(3) }), undefined, 0],
    ["a PyTorchJob has a limit", torch([], [], limit(3)), 3, 0],
    ["it says Never", torch(policy("Never"), policy("Never"), limit(3)), undefined, 0],
    ["it has no limit", torch(policy("OnFailure"), policy("OnFailure")), 6, 1],
    ["its limit is above Muster's", torch([], [], limit(500)), 100, 1],
  ])("decides how often work that fails runs again, where %s", (_, job, retries, warnings) => {
    const result = translate(job);
    expect([result.spec.retries, result.warnings.length]).toEqual([retries, warnings]);
  });

  it("makes a gang of all pods for the scheduler that the manifest shows", async () => {
    const schedulingPolicy = { queue: "research", priorityClass: "high", minAvailable: 2 };
    const { find, pod, warnings } = await render(torch([], [], { runPolicy: { schedulingPolicy } }));
    expect(find("PodGroup").spec).toMatchObject({
      minMember: 3,
      queue: "research",
      priorityClassName: "high",
    });
    expect([pod.schedulerName, warnings]).toEqual([
      "volcano",
      [expect.stringMatching(/^minAvailable: 2 .*all 3 pods/)],
    ]);
    const plugins = withPod({ schedulerName: "scheduler-plugins-scheduler" });
    expect(translate(torch(plugins, plugins)).spec.gang).toEqual({ scheduler: "coscheduling" });
    expect(
      translate(torch([], [], { runPolicy: { schedulingPolicy: { minAvailable: 3 } } })).warnings,
    ).toEqual([expect.stringContaining("makes no gang unless")]);
  });
});
