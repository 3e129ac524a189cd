import { spawnSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { mpiJob, replicas, translate } from "../support/kubeflow.ts";
import { scratchFolder } from "../support/on-host.ts";

const launcher = (main, more) => ({
  Launcher: replicas(1, { command: ["mpirun", "solver"], ...main }, more),
});
const worker = (main, more) => ({ Worker: replicas(2, main, more) });
const shell = (script) => worker({ command: ["/bin/bash", "-c"], args: [script] });
const sources = (...names) => ({ envFrom: names.map((name) => ({ configMapRef: { name } })) });
const initIn = (script) => ({
  pod: {
    volumes: [{ name: "d", emptyDir: {} }],
    initContainers: [
      {
        name: "init",
        image: "tool:1",
        command: ["sh", "-c", script],
        volumeMounts: [{ name: "d", mountPath: "/d" }],
      },
    ],
  },
});
const gpu = { resources: { limits: { "nvidia.com/gpu": 1 } } };

it("the launcher's command runs as it is written in the first worker, in the image's own folder", () => {
  const command = ["mpirun", "-np", "8", "--bind-to", "core", "solver", "$HOME; x"];
  const { spec, main, warnings } = translate(mpiJob(launcher({ command }), { slotsPerWorker: 4 }));
  expect(spec).toMatchObject({ runtime: "openmpi", size: 2, tasks: 8, shareWorkingDir: false });
  expect(spec.network).toEqual({ hostNames: ["c-worker-[0-1]", "c-launcher"] });
  expect(main).toMatchObject({ launcher: true, workingDir: "." });
  expect([main.args.slice(2), main.useEntrypoint, warnings]).toEqual([command, undefined, []]);
});

it.each([
  ["Open MPI", {}, {}, "openmpi", "c-worker-0 slots=3\nc-worker-1 slots=3\n"],
  ["MPICH", {}, { mpiImplementation: "MPICH" }, "mpich", "c-worker-0:3\nc-worker-1:3\n"],
  ["Intel MPI", {}, { mpiImplementation: "Intel" }, "mpich", "c-worker-0:3\nc-worker-1:3\n"],
  ["no workers", { Worker: undefined }, {}, "openmpi", "c-launcher slots=3\n"],
  [
    "a launcher that is a worker",
    {},
    { runLauncherAsWorker: true },
    "openmpi",
    "c-launcher slots=3\nc-worker-0 slots=3\nc-worker-1 slots=3\n",
  ],
  [
    "v1 with a launcher that has a GPU",
    { ...launcher(gpu), ...worker(gpu) },
    { version: "v1" },
    "openmpi",
    "c-launcher slots=3\nc-worker-0 slots=3\nc-worker-1 slots=3\n",
  ],
  [
    "v1 with Hydra's options",
    launcher({ command: ["mpirun", "-ppn", "3", "solver"] }),
    { version: "v1" },
    "mpich",
    "c-worker-0 slots=3\nc-worker-1 slots=3\n",
  ],
])("there is a pod for each line of the hostfile: %s", (_, specs, fields, runtime, hostfile) => {
  const { spec } = translate(mpiJob(specs, { slotsPerWorker: 3, ...fields }));
  expect([spec.runtime, spec.files["/etc/mpi/hostfile"]]).toEqual([runtime, hostfile]);
  expect(spec.size).toBe(hostfile.split("\n").length - 1);
});

it.each([
  ["the launcher has only args", launcher({ command: undefined, args: ["mpirun", "solver"] })],
  ["the worker has only args", worker({ args: ["/usr/sbin/sshd", "-De"] })],
])("the image's ENTRYPOINT runs if %s", (_, specs) => {
  expect(translate(mpiJob(specs)).main.useEntrypoint).toBe(true);
});

describe("a worker's command", () => {
  it.each([
    [worker({ command: ["/usr/sbin/sshd"], args: ["-De", "-f", "/home/u/.sshd_config"] })],
    [worker({ command: ["sleep", "infinity"] })],
    [shell("service ssh start && tail -f /dev/null")],
    [shell("set -e\nwhile true; do sleep 30; done")],
    [
      shell(
        "mkdir -p /run/sshd; ssh-keygen -A 2>/dev/null # keys\necho 'Port 22' >>/etc/ssh/x\n$(which sshd) -D",
      ),
    ],
  ])("that only starts sshd or stays up is left out: %#", (specs) => {
    const { main, errors, warnings } = translate(mpiJob(specs));
    expect([main.commands, errors, warnings]).toEqual([undefined, [], []]);
  });

  it.each([
    ["echo one; exec /usr/sbin/sshd -D -e 2>&1", "one\n", 0],
    ["echo 'a; sshd -D' && cat /root/.ssh/id_rsa.pub >>/root/.ssh/keys && \\\n  sshd -D", "a; sshd -D\n", 0],
    ["if [ $K_MPI_JOB_ROLE = worker ]; then\n echo in; /usr/sbin/sshd -D\nelse sleep 365d\nfi", "in\n", 0],
    ["cat <<'END'\nsleep infinity\nit's here\nEND\nsshd -D &\nwait", "sleep infinity\nit's here\n", 0],
    ["echo $(DATA) $$(DATA) 2>/dev/null; sshd -D", "/data\n", 0],
    ["(exit 7) && sshd -D", "", 7],
  ])("keeps what else it does, and its failure: %j", (script, stdout, status) => {
    const specs = worker({ command: ["/bin/bash", "-c", script], env: [{ name: "DATA", value: "/data" }] });
    const { main } = translate(mpiJob(specs));
    const env = { PATH: "/usr/bin:/bin", ...main.environment };
    const result = spawnSync("bash", ["-c", `${main.commands.pre}\n:`], {
      env,
      encoding: "utf8",
      timeout: 5000,
    });
    expect(result).toMatchObject({ stdout, status });
  });

  it("passes its limits on to the tasks, as sshd did", () => {
    const { pre } = translate(mpiJob(shell("ulimit -n 99; cd /usr; sshd -D"))).main.commands;
    expect(String(spawnSync("bash", ["-c", `${pre}\nulimit -n; pwd`], { cwd: "/" }).stdout)).toBe("99\n/\n");
  });

  it("passes on what it has put in ~/.bashrc, as sshd did", () => {
    const { pre } = translate(mpiJob(shell("echo 'export A=$UNSET.set' >~/.bashrc; sshd -D"))).main.commands;
    const env = { PATH: "/usr/bin:/bin", HOME: scratchFolder() };
    expect(String(spawnSync("bash", ["-euc", `${pre}\nprintenv A`], { env, stdio: ["ignore"] }).stdout)).toBe(
      ".set\n",
    );
  });

  it("that wraps sshd runs with no sshd, and not in a launcher that has a pod of its own", () => {
    const specs = worker({ command: ["/setup.sh", "--fast", "/usr/sbin/sshd", "-De"] });
    const { commands } = translate(mpiJob(specs, { runLauncherAsWorker: true })).main;
    expect(commands).toEqual({ workerPre: expect.stringContaining(" /setup.sh --fast true)") });
  });
});

it.each([
  [worker({ command: ["/start.sh"] }), {}, /^command: .*Worker.*ends with \/start.sh/],
  [shell("/usr/sbin/sshd; python monitor.py"), {}, /^args: .*ends with python/],
  [
    { ...launcher({ securityContext: { runAsUser: 1000 } }), ...shell("apt-get install x; sshd -D") },
    {},
    /^args: .*as the Launcher's user/,
  ],
  [launcher({ command: undefined, args: ["-np", "2"] }), {}, /^args: .*cannot look up; add it as command/],
  [launcher({ image: "other:1" }), {}, /^image: other:1 .*differs from the Worker's/],
  [{ Launcher: replicas(2, { command: ["mpirun"] }) }, {}, /^replicas: 2 .*must be 1/],
  [{ Worker: replicas(undefined) }, {}, /^Worker: .*replicas: is required/],
  [
    { ...launcher({ env: [{ name: "A", value: "1" }] }), ...worker({ env: [{ name: "A", value: "2" }] }) },
    { version: "v1" },
    /^- name: A .*Worker.*has another value in the Launcher/,
  ],
  [
    launcher({ command: ["sh", "-c", "until nc -z -w2 c-worker-0.c 22; do :; done"] }),
    {},
    /^command: .*looks for sshd with `nc /,
  ],
  [launcher({ command: ["bash", "-c"], args: [": </dev/tcp/$host/2222"] }), {}, /^args: .*looks for sshd/],
  [
    { ...launcher(sources("a")), ...worker(sources("b")) },
    { version: "v1" },
    /^envFrom: .*differs from the Worker's/,
  ],
  [
    worker({ volumeMounts: [{ name: "lost", mountPath: "/x" }] }),
    {},
    /^- name: lost .*not among the pod's volumes/,
  ],
  [worker({}, initIn("case $HOSTNAME in *-0) x; esac")), {}, /initContainers\[0\]: reads the host name/],
  [
    { ...launcher({}, initIn("echo a >/d/x")), ...worker({}, initIn("echo b >/d/x")) },
    {},
    /Launcher.*initContainers\[0\]: may write to the volume d/,
  ],
  [{}, { metadata: { name: "n".repeat(55) } }, /^name: n+ .*at most 54 characters/],
  [{}, { slotsPerWorkers: 2 }, /^slotsPerWorkers: 2 .*unknown field.*slotsPerWorker/],
  [{}, { version: "v1alpha2" }, /^apiVersion.*must be kubeflow.org\/v2beta1 or kubeflow.org\/v1$/],
  [{}, { metadata: { name: "a.b" } }, /^name: a\.b .*lower-case letters/],
])("what would change the result is refused at its line: %#", (specs, fields, error) => {
  const { loaded, errors } = translate(mpiJob(specs, fields));
  expect([loaded, errors[0]]).toEqual([undefined, expect.stringMatching(error)]);
});

it("the pods have the launcher's variables and the workers' others, but none that hides the GPUs", () => {
  const env = (values) => ({ env: Object.entries(values).map(([name, value]) => ({ name, value })) });
  const { main, warnings } = translate(
    mpiJob({
      ...launcher(env({ A: "launcher", CUDA_VISIBLE_DEVICES: "" })),
      ...worker(env({ A: "worker", B: "b" })),
    }),
  );
  expect(main.environment).toEqual({ A: "launcher", B: "b", OMPI_MCA_orte_set_default_slots: "1" });
  expect(warnings).toEqual([
    expect.stringMatching(/^- name: CUDA_VISIBLE_DEVICES .*is left out/),
    expect.stringMatching(/^- name: A .*Worker.*has the Launcher's value/),
  ]);
});

it("the launcher's envFrom wins, in its own order", () => {
  const { spec, warnings } = translate(
    mpiJob({ ...launcher(sources("a", "b")), ...worker(sources("b", "c")) }),
  );
  expect(spec.podTemplate.spec.containers[0]).toMatchObject(sources("c", "a", "b"));
  expect(warnings).toEqual([expect.stringMatching(/^envFrom: .*Launcher.*is given to every pod/)]);
});

it("Elastic Horovod is told that the size is fixed", () => {
  const command = ["horovodrun", "--host-discovery-script", "/etc/mpi/discover_hosts.sh", "train"];
  expect(translate(mpiJob(launcher({ command }))).warnings).toEqual([
    expect.stringContaining("the same 2 workers"),
  ]);
});

it("the workers keep the subdomain of an older MPI Operator if the launcher names it", () => {
  const command = ["mpirun", "train", "--url=tcp://c-worker-0.c-worker:23456"];
  expect(translate(mpiJob(launcher({ command }))).spec.network.headlessName).toBe("c-worker");
});
