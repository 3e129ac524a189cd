import { spawnSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { pyTorchJob, replicas, translate } from "../support/kubeflow.ts";

const train = { name: "pytorch", command: ["python", "train.py"] };
const both = (main = {}, workerMain = main) => ({
  Master: replicas(1, { ...train, ...main }),
  Worker: replicas(2, { ...train, ...workerMain }),
});

/** What the pod of this index prints when it runs the MiniCluster's script. */
function outputIn({ main }, index, more = {}) {
  const env = { PATH: "/usr/bin:/bin", ...main.environment, MUSTER_POD: index, RANK: index, ...more };
  return String(spawnSync("sh", ["-c", main.commands.rawScript], { env }).stdout);
}

it("with a Master, each pod has Kubeflow's variables, and its index as its rank", () => {
  const ports = [{ name: "pytorchjob-port", containerPort: 1234 }];
  const { spec, main, warnings } = translate(pyTorchJob(both({ ports }), { nprocPerNode: 4 }));
  expect(spec).toMatchObject({
    runtime: "torch",
    size: 3,
    network: { hostNames: ["c-master-0,c-worker-[0-1]"] },
  });
  expect([main.launcher, main.args, warnings]).toEqual([true, train.command, []]);
  expect(main.environment).toEqual({
    ...{
      MASTER_ADDR: "c-master-0",
      MASTER_PORT: "1234",
      PET_MASTER_ADDR: "c-master-0",
      PET_MASTER_PORT: "1234",
    },
    ...{ WORLD_SIZE: "12", PET_NNODES: "3", PET_NPROC_PER_NODE: "4", PYTHONUNBUFFERED: "1" },
  });
  expect(spec.podTemplate.spec.containers[0].env.map(({ name }) => name)).toEqual(["RANK", "PET_NODE_RANK"]);
});

it("with no Master there are no ranks, and with no workers only the Master runs", () => {
  const { spec, main } = translate(pyTorchJob({ Worker: replicas(2, train) }));
  expect(spec.network.hostNames).toEqual(["c-worker-[0-1]"]);
  expect(main.environment).toEqual({ PYTHONUNBUFFERED: "1", PET_NNODES: "2", PET_NPROC_PER_NODE: "auto" });
  expect(translate(pyTorchJob({ Master: replicas(1, train) })).spec).toMatchObject({
    size: 1,
    network: { hostNames: ["c-master-0"] },
  });
});

describe("an elasticPolicy", () => {
  const elastic = (elasticPolicy, flags = []) =>
    translate(
      pyTorchJob({ Worker: replicas(2, { command: ["torchrun", ...flags, "train.py"] }) }, { elasticPolicy }),
    );

  it.each([
    [{ minReplicas: 1, maxReplicas: 8 }, [], 2],
    [{ minReplicas: 4, maxReplicas: 8 }, [], 4],
    [{ maxReplicas: 3 }, [], 3],
    [{ minReplicas: 1, maxReplicas: 8 }, ["--nnodes=5"], 5],
    [{ minReplicas: 1, maxReplicas: 8 }, ["--nnodes", "1:8"], 2],
  ])("runs at a fixed size, and says so: %j %j", (policy, flags, size) => {
    const { spec, main, warnings } = elastic(policy, flags);
    expect([spec.size, main.environment.PET_NNODES]).toEqual([size, String(size)]);
    expect(warnings).toEqual([expect.stringMatching(`^elasticPolicy: .*fixed size of ${size} pods`)]);
  });

  it("is refused if torchrun would wait for more pods than it allows", () => {
    expect(elastic({ minReplicas: 1, maxReplicas: 2 }, ["--nnodes=3"]).errors).toEqual([
      expect.stringContaining("--nnodes needs 3"),
    ]);
  });

  it("meets at the first worker, or at the etcd that it names", () => {
    expect(elastic({}).main.environment).toMatchObject({
      PET_RDZV_BACKEND: "c10d",
      PET_RDZV_ENDPOINT: "c-worker-0:23456",
    });
    const rdzvConf = [{ key: "timeout", value: "9" }];
    const policy = {
      rdzvBackend: "etcd",
      rdzvHost: "etcd",
      rdzvPort: 2379,
      rdzvId: "x",
      rdzvConf,
      maxRestarts: 0,
    };
    expect(elastic(policy).main.environment).toMatchObject({
      ...{ PET_RDZV_BACKEND: "etcd", PET_RDZV_ENDPOINT: "etcd:2379", PET_RDZV_ID: "x" },
      ...{ PET_RDZV_CONF: "timeout=9", PET_MAX_RESTARTS: "0" },
    });
  });
});

it("the Master and the workers each keep their own command and variables", () => {
  const role = (name, value) => ({
    command: ["sh", "-c", `echo ${name} $ROLE`],
    env: [{ name: "ROLE", value }],
  });
  const result = translate(pyTorchJob(both(role("first", "it's $(RANK)"), role("other", "w"))));
  expect([outputIn(result, "0"), outputIn(result, "2")]).toEqual(["first it's 0\n", "other w\n"]);
});

it("a worker that only stays up for the Master does not keep the job from ending", () => {
  const result = translate(pyTorchJob(both({}, { command: ["sleep", "infinity"] })));
  expect(result.main.commands.rawScript).toContain("else\n  exec true\n");
});

it.each([
  ["--rank=$(RANK)", "--rank=2"],
  ["$(TEXT)$(TEXT)", `a "b" $c *a "b" $c *`],
  ["$$(RANK) $$ $RANK $(RANK)", "$(RANK) $ $RANK 2"],
  ["$(hostname) $(seq 1 3) $(UNSET) $(RANK", "$(hostname) $(seq 1 3) $(UNSET) $(RANK"],
  ["$(ETCD_SERVICE_HOST)", "10.0.0.1"],
  ["", ""],
])("a reference is filled in as Kubernetes does it: %j", (word, expected) => {
  const env = [{ name: "TEXT", value: `a "b" $c *` }];
  const result = translate(
    pyTorchJob(both({ command: ["printf", "%s|%s"], args: [word, "$(WORLD_SIZE)"], env })),
  );
  expect(outputIn(result, "2", { ETCD_SERVICE_HOST: "10.0.0.1" })).toBe(`${expected}|3`);
});

it("variables that refer to each other are left to Kubernetes, in their order", () => {
  const env = [
    { name: "EARLY", value: "$(DIR)" },
    { name: "DIR", value: "/data" },
    { name: "KEY", valueFrom: { secretKeyRef: { name: "s", key: "k" } } },
  ];
  const { spec, main } = translate(pyTorchJob(both({ env })));
  expect([main.environment, spec.podTemplate.spec.containers[0].env.slice(0, 3)]).toEqual([undefined, env]);
});

it("a variable that Kubeflow would replace is named", () => {
  const { main, warnings } = translate(
    pyTorchJob({ Master: replicas(1, { ...train, env: [{ name: "MASTER_PORT", value: "1" }] }) }),
  );
  expect([main.environment.MASTER_PORT, warnings]).toEqual([
    "23456",
    [expect.stringMatching(/^- name: MASTER_PORT .*is replaced/)],
  ]);
});

const secret = (name) => ({ env: [{ name: "KEY", valueFrom: { secretKeyRef: { name, key: "k" } } }] });
const label = (name) => ({ fieldRef: { fieldPath: `metadata.labels['training.kubeflow.org/${name}']` } });

it.each([
  [both({ command: undefined }), /containers\[0\]: runs the image's own program/],
  [both({ command: undefined, args: ["--epochs", "1"] }), /^args: .*add it as command/],
  [both({ command: undefined, args: ["train.py"] }), /^args: .*add it as command/],
  [both({ workingDir: "/a" }, {}), /^workingDir: \/a .*differs from the Worker's/],
  [
    both({}, { resources: { limits: { "nvidia.com/gpu": 1 } } }),
    /Master.*resources: has another number of nvidia.com\/gpu/,
  ],
  [
    both({ envFrom: [{ configMapRef: { name: "a" } }] }, { envFrom: [{ configMapRef: { name: "b" } }] }),
    /^envFrom: .*differs/,
  ],
  [both(secret("a"), secret("b")), /^- name: KEY .*has another source/],
  [both({ env: [{ name: "I", valueFrom: label("replica-index") }] }), /^- name: I .*reads the label/],
  [{}, /must have a Master or a Worker/],
])("what would change the result is refused at its line: %#", (specs, error) => {
  const { loaded, errors } = translate(pyTorchJob(specs));
  expect([loaded, errors[0]]).toEqual([undefined, expect.stringMatching(error)]);
});

it("a job within another project's object is refused by name, and its owner's mention of one is not", () => {
  const wrapper = { apiVersion: "example.com/v1", kind: "AppWrapper", metadata: { name: "w" } };
  expect(translate({ ...wrapper, spec: { components: [{ template: pyTorchJob(both()) }] } }).errors).toEqual([
    expect.stringMatching(/^- template: .*a PyTorchJob within this AppWrapper/),
  ]);
  const target = { apiVersion: "kubeflow.org/v1", kind: "PyTorchJob", name: "c" };
  expect(translate({ ...wrapper, spec: { target, containers: [] } }).errors).toEqual([]);
});
