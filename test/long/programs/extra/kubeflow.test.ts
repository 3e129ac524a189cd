import { readFileSync } from "node:fs";
import { expect, onTestFinished } from "vitest";
import { parse } from "yaml";
import { sshImage, sshImageNameOf } from "../../../../bench/ssh-image.ts";
import { definitions, resource } from "../../../../src/kube/resources.ts";
import { hostFrom } from "../../../../src/sandbox/layout.ts";
import { Sandbox } from "../../../../src/sandbox/sandbox.ts";
import { start } from "../../../support/cli.ts";
import { clusterTest, test } from "../../../support/fixtures.ts";
import { mpiJob, replicas } from "../../../support/kubeflow.ts";
import { piExample, runJob } from "../../../support/kubeflow-runs.ts";
import { client, sandbox } from "../../../support/site.ts";
import { images } from "../../../support/specs.ts";
import { until } from "../../../support/until.ts";

const hello = /rank 0\/2 on pi-0 sum 1[^]*rank 1\/2 on pi-1|rank 1\/2 on pi-1 sum 1[^]*rank 0\/2 on pi-0/;
const allreduce = "IMB-MPI1 allreduce -msglog 2:2 -iter 3".split(" ");

// Upstream's example for MPICH is that for Intel MPI, with another image and mpiImplementation.
clusterTest.for([
  ["Open MPI 4.1", "mpi-operator-04-pi.yaml", images.openmpi4, ["mpi-hello"], hello],
  ["Open MPI 5", "mpi-operator-04-pi.yaml", images.openmpi, ["mpi-hello"], hello],
  ["MPICH", "mpi-operator-01-pi-intel.yaml", images.mpi, ["mpi-hello"], hello],
  ["Intel", "mpi-operator-01-pi-intel.yaml", images.intelmpi, allreduce, /#processes = 2/],
])(
  "MPI Operator's pi example runs under %s",
  async ([name, file, image, program, output], { bare, skip }) => {
    const job = piExample(file, image, program, skip);
    job.spec.mpiImplementation &&= name;
    expect(await runJob(bare, job)).toMatchObject({ code: 0, stdout: expect.stringMatching(output) });
  },
);

clusterTest.for([
  ["Open MPI 4.1", "OpenMPI", images.openmpi4, "OMPI_COMM_WORLD_RANK", ["mpi-steps", "--steps", "2000"]],
  ["Intel MPI", "Intel", images.intelmpi, "PMI_RANK", "IMB-MPI1 allreduce -iter 1000000 -npmin 4".split(" ")],
])(
  "the task that crashes under %s is named",
  async ([, mpiImplementation, image, rank, program], { bare }) => {
    const task = `if [ $${rank} = 2 ]; then (sleep 4; kill -SEGV $$$$) & fi; exec "$@"`;
    const command = ["mpirun", "-n", "4", "sh", "-c", task, "sh", ...program];
    const specs = { Launcher: replicas(1, { image, command }), Worker: replicas(2, { image }) };
    const { status } = await runJob(bare, mpiJob(specs, { mpiImplementation, slotsPerWorker: 2 }));
    expect(status.failure).toMatchObject({ task: 2, pod: expect.stringMatching(/^c-1-/), signal: "SIGSEGV" });
  },
);

clusterTest.for([
  [images.openmpi4, []],
  [images.openmpi4, ["--use-hwthread-cpus"]],
  [images.openmpi, []],
  [images.openmpi, ["--use-hwthread-cpus"]],
])("PE= binds each task in %s with %j", async ([image, options], { bare }) => {
  const command = [
    "mpirun",
    "-n",
    "1",
    ...options,
    "--map-by",
    "slot:PE=1",
    "--report-bindings",
    "mpi-hello",
  ];
  const specs = { Launcher: replicas(1, { image, command }), Worker: replicas(1, { image }) };
  const { code, stdout, stderr } = await runJob(bare, mpiJob(specs));
  expect([code, stdout + stderr]).toEqual([0, expect.stringMatching(/ank 0 bound to /)]);
});

/** Starts the real MPI Operator for one namespace, and resolves with its kind. */
async function startMpiOperator(program, crdFile, namespace) {
  const mpiJobs = resource("kubeflow.org/v2beta1", "MPIJob");
  await client.apply(definitions, parse(readFileSync(crdFile, "utf8")));
  // MPI Operator exits if it cannot list its kind at once.
  await until(() => client.list(mpiJobs).then(Boolean, () => false));
  const flags = [`--namespace=${namespace}`, `--lock-namespace=${namespace}`];
  const { child } = start(program, flags, { env: { KUBECONFIG: sandbox.kubeconfig } });
  onTestFinished(() => void child.kill("SIGKILL"));
  return mpiJobs;
}

test("an MPIJob prints the same under MPI Operator and under Muster", { timeout: 600_000 }, async ({
  bare,
  skip,
}) => {
  const { MUSTER_TEST_MPI_OPERATOR: program, MUSTER_TEST_MPI_OPERATOR_CRD: crdFile } = process.env;
  if (!program) skip("no MPI Operator is at MUSTER_TEST_MPI_OPERATOR");
  await new Sandbox(hostFrom(process.env, console.error), sandbox.name).add((host) =>
    sshImage(host, "openmpi4"),
  );
  const image = sshImageNameOf("openmpi4");
  const script = `set -e; echo $K_MPI_JOB_ROLE; seq 1000 >/tmp/input
    for host in $(awk '{ print $1 }' /etc/mpi/hostfile); do
      until ssh -o ConnectTimeout=2 $host true 2>/dev/null; do sleep 1; done
      scp -q /tmp/input $host:/tmp/copy; ssh $host 'hostname; pwd; cat /tmp/ready - /tmp/copy | cksum' </tmp/input
    done
    run="mpirun --allow-run-as-root --bind-to none -x WORD"
    $run --map-by node sh -c 'echo $OMPI_COMM_WORLD_RANK $(hostname) $WORD' | sort
    $run mpi-hello | sed 's/ on [^ ]*//' | sort`;
  const job = mpiJob(
    {
      Launcher: replicas(1, {
        image,
        command: ["bash", "-c", script],
        env: [{ name: "WORD", value: "given" }],
      }),
      Worker: replicas(2, {
        image,
        command: ["sh", "-c", "echo $K_MPI_JOB_ROLE >/tmp/ready && exec /usr/sbin/sshd -De"],
      }),
    },
    { slotsPerWorker: 2, launcherCreationPolicy: "WaitForWorkersReady" },
  );

  const mpiJobs = await startMpiOperator(program, crdFile, bare.namespace);
  await bare.add(mpiJobs, "c", job);
  await until(async () => (await bare.get(mpiJobs)).status?.completionTime, 170);
  const { stdout: theirs } = await bare.kubectl("logs", "job/c-launcher");
  expect(theirs).toContain("3 c-worker-1 given\nrank 0/4 sum 6\n");
  await bare.kubectl("delete", "mpijob", "c", "--cascade=foreground");
  expect(await runJob(bare, job)).toMatchObject({ code: 0, stdout: theirs });
});
