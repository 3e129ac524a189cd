import { describe, expect } from "vitest";
import { clusterTest } from "../support/fixtures.ts";
import { mpiJob, pyTorchJob, replicas } from "../support/kubeflow.ts";
import { runJob } from "../support/kubeflow-runs.ts";
import { images, restricted } from "../support/specs.ts";

const bash = (script) => ({ command: ["bash", "-lc"], args: [script] });
/** A command that prints 1 if the C library finds this host, which then refuses the connection. */
const isFound = (host) => `bash -c ": </dev/tcp/${host}/1" 2>&1 | grep -c "connect: Connection refused"`;

describe.concurrent.each([
  [
    "OpenMPI",
    images.openmpi,
    `--hostfile /etc/mpi/hostfile --mca plm_rsh_args "-o LogLevel=ERROR" -N 1 -x WORD`,
  ],
  ["MPICH", images.mpi, "-f /etc/mpi/hostfile -ppn 1 -n 2"],
])("an MPIJob for %s", (mpiImplementation, image, options) => {
  const jobOf = (launcher, worker, more) =>
    mpiJob(
      { Launcher: replicas(1, { image, ...launcher }, more), Worker: replicas(2, { image, ...worker }) },
      { mpiImplementation, slotsPerWorker: 2 },
    );

  clusterTest(
    "runs its launcher's own mpirun and ssh, with the workers' names and setup, as any user",
    async ({ bare }) => {
      const script = `set -e; PATH=$PATH:/opt/conda/bin; cd /tmp; echo $K_MPI_JOB_ROLE $(WORD) $(cat order)
      for host in $(/etc/mpi/discover_hosts.sh); do ssh -o ConnectTimeout=2 $host 'hostname; cat /tmp/ready'; done
      ${isFound(`c-worker-1.c.${bare.namespace}.svc`)}; ${isFound("c-launcher")}
      mpirun ${options} sh -c 'echo $HOSTNAME $WORD $LD_PRELOAD; mpi-hello >same-path' 2>errors | sort
      mpirun mpi-hello 2>errors | wc -l`;
      const scratch = { volumeMounts: [{ name: "scratch", mountPath: "/tmp" }] };
      const once = { name: "once", image, command: ["sh", "-c", "echo first >/tmp/order"], ...scratch };
      const job = jobOf(
        { ...bash(script), ...scratch, securityContext: restricted, env: [{ name: "WORD", value: "given" }] },
        {
          ...bash("echo $K_MPI_JOB_ROLE $(ls /tmp/order 2>/dev/null) >/tmp/ready; exec /usr/sbin/sshd -De"),
          securityContext: restricted,
        },
        { pod: { initContainers: [once], volumes: [{ name: "scratch", emptyDir: {} }] } },
      );
      const { code, stdout, stderr } = await runJob(bare, job);
      expect([code, stdout.trim().split("\n")], stderr).toEqual([
        0,
        [
          "launcher given first",
          ...["c-worker-0", "worker /tmp/order", "c-worker-1", "worker"],
          ...["1", "1"],
          ...["c-worker-0 given", "c-worker-1 given"],
          "4",
        ],
      ]);
    },
  );

  clusterTest.for([
    ["segv", 3, { signal: "SIGSEGV", exitCode: 139 }],
    ["exit", 1, { exitCode: 3 }],
    ["abort", 2, { exitCode: 3 }],
  ])("names the task that fails by %s", async ([how, task, ending], { bare }) => {
    // Hydra may lose a task's last line, so nothing may depend on that.
    const quiet = mpiImplementation === "MPICH" ? "-errfile-pattern /dev/null " : "";
    const args = `mpirun ${quiet}mpi-steps --steps 2000 --fail ${how} --rank ${task} --step 3`.split(" ");
    const { code, status } = await runJob(bare, jobOf({ args }));
    expect(code).not.toBe(0);
    expect(status).toMatchObject({
      reason: "WorkloadFailed",
      attempts: 1,
      failure: { task, pod: expect.stringMatching(`^c-${task >> 1}-`), ...ending },
    });
  });
});

clusterTest("MPICH's mpirun always ends when a task fails without MPI_Finalize", async ({ bare }) => {
  const mpirun = "mpirun mpi-steps --steps 100000 --sleep-ms 5 --fail exit --rank 1 --step 3";
  const script = `for run in {1..20}; do timeout 60 ${mpirun} &>/dev/null; [[ $? =~ ^(0|124)$ ]] && exit 1; done; true`;
  const image = images.mpi;
  const specs = {
    Launcher: replicas(1, { image, command: ["bash", "-c", script] }),
    Worker: replicas(2, { image }),
  };
  const { code, stderr } = await runJob(
    bare,
    mpiJob(specs, { mpiImplementation: "MPICH", slotsPerWorker: 2 }),
  );
  expect(code, stderr).toBe(0);
});

clusterTest(
  "a v1 MPIJob's script reaches its workers, and a failure that it got past is not blamed",
  async ({ bare }) => {
    const image = images.openmpi;
    const script = `/etc/mpi/kubexec.sh c-worker-1 hostname; exec 2>/dev/null
    mpirun sh -c 'mpi-hello >&2; false'; mpirun -H c-worker-1 sh -c 'hostname; mpi-hello >&2'; exit 9`;
    const specs = {
      Launcher: replicas(1, { image, command: ["sh", "-c", script] }),
      Worker: replicas(2, { image }),
    };
    const { code, stdout, status } = await runJob(bare, mpiJob(specs, { version: "v1" }));
    expect([code, stdout, status.failure.task]).toEqual([9, "c-worker-1\nc-worker-1\n", undefined]);
  },
);

clusterTest(
  "an MPIJob for the wrong MPI fails, where it would have run every task in one pod",
  async ({ bare }) => {
    const main = { image: images.mpi, command: ["mpirun", "-n", "2", "mpi-hello"] };
    const specs = { Launcher: replicas(1, main), Worker: replicas(1, { image: images.mpi }) };
    const { status } = await runJob(bare, mpiJob(specs));
    expect(status).toMatchObject({
      reason: "StartFailed",
      message: expect.stringContaining("is not Open MPI's"),
    });
  },
);

clusterTest(
  "each pod of a PyTorchJob runs its command once, in the image's folder, with Kubeflow's variables",
  async ({ bare }) => {
    const line = `echo $0 $HOSTNAME $RANK/$WORLD_SIZE \${LOCAL_RANK-none} $WHERE $PWD $(${isFound("$MASTER_ADDR")})`;
    const env = [
      { name: "NAMESPACE", valueFrom: { fieldRef: { fieldPath: "metadata.namespace" } } },
      { name: "WHERE", value: "in-$(NAMESPACE)" },
    ];
    const role = (count, name) =>
      replicas(count, { image: images.mpi, command: ["sh", "-c", line, `${name}-$(RANK)`], env });
    const { code, stdout } = await runJob(
      bare,
      pyTorchJob({ Master: role(1, "first"), Worker: role(2, "other") }, { nprocPerNode: "2" }),
    );
    const rest = `none in-${bare.namespace} / 1`;
    expect([code, stdout.trim().split("\n").sort()]).toEqual([
      0,
      [`first-0 c-master-0 0/6 ${rest}`, `other-1 c-worker-0 1/6 ${rest}`, `other-2 c-worker-1 2/6 ${rest}`],
    ]);
  },
);
