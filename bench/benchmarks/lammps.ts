import { readFileSync } from "node:fs";
import { parse, parseAllDocuments } from "yaml";
import type { ConfigMap, CustomResourceDefinition, KubeObject } from "../../src/kube/objects.ts";
import { configMaps, definitions, resource } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { hostFrom } from "../../src/sandbox/layout.ts";
import { Sandbox } from "../../src/sandbox/sandbox.ts";
import { secondsTaken, until } from "../async.ts";
import { bootAndWarmUp, nextName } from "../bare-job.ts";
import type { Settings } from "../benchmark.ts";
import { startOperator } from "../operator-process.ts";
import { thisBuild, withOperator } from "../operators.ts";
import { type BenchSandbox, namespace } from "../sandbox.ts";
import { sshImage, sshImageNameOf } from "../ssh-image.ts";

type MpiJob = KubeObject & { status?: { conditions?: { type: string; status: string }[] } };

const mpiJobs = resource<MpiJob>("kubeflow.org/v2beta1", "MPIJob");
const sshImageName = sshImageNameOf("lammps");
const command = "lmp -in /input/in.lj -log none";

/** The loop of a short run ends while Kubernetes is still busy with the pods' start, so a longer one gives the loop time. */
const [shortSteps, longSteps] = [100, 3000];

/** Runs the work to its result, and resolves with a function that reads its log. */
type Run = (sandbox: BenchSandbox, name: string) => Promise<() => Promise<string>>;

const runMiniCluster: Run = async (sandbox, name) => {
  const volumes = { input: { configMapName: "input", path: "/input" } };
  await sandbox.create(miniClusters, name, {
    runtime: "openmpi",
    size: 4,
    containers: [{ image: sshImageName, command, volumes }],
  });
  await sandbox.waitFor(miniClusters, name, ({ status }) => status?.phase === "Succeeded");
  return () => sandbox.leadLog(name);
};

function replicas(count: number, fields: object): object {
  const container = {
    name: "main",
    image: sshImageName,
    volumeMounts: [{ name: "input", mountPath: "/input" }],
    ...fields,
  };
  const volumes = [{ name: "input", configMap: { name: "input" } }];
  return { replicas: count, template: { spec: { containers: [container], volumes } } };
}

/** MPI Operator's variables have the names that Open MPI 4 reads, so Open MPI 5 gets them as options. */
const mpirun =
  "mpirun --allow-run-as-root --bind-to none --hostfile /etc/mpi/hostfile --prtemca prte_keep_fqdn_hostnames 1";

/** A launcher that starts with its workers fails once and is restarted, which takes longer than waiting for them. */
const runMpiJob: Run = async (sandbox, name) => {
  await sandbox.create(mpiJobs, name, {
    launcherCreationPolicy: "WaitForWorkersReady",
    runPolicy: { cleanPodPolicy: "Running" },
    mpiReplicaSpecs: {
      Launcher: replicas(1, {
        command: `${mpirun} -n 4 ${command}`.split(" "),
      }),
      Worker: replicas(4, {}),
    },
  });
  await sandbox.waitFor(mpiJobs, name, ({ status }) =>
    status?.conditions?.some(({ type }) => type === "Succeeded"),
  );
  return () => sandbox.logOf(`job-name=${name}-launcher`);
};

async function measure(
  sandbox: BenchSandbox,
  run: Run,
  steps: number,
): Promise<{ seconds: number; loopSeconds: number }> {
  const { data } = parseAllDocuments(readFileSync("examples/lammps.yaml", "utf8"))[0]!.toJS() as ConfigMap;
  await sandbox.client.create(configMaps, {
    metadata: { name: "input", namespace },
    data: { "in.lj": data!["in.lj"]!.replace(/^run \d+/m, `run ${steps}`) },
  });
  let readLog = () => Promise.resolve("");
  const seconds = await secondsTaken(async () => (readLog = await run(sandbox, nextName())));
  const log = await readLog();
  const [, loopSeconds] = /^Loop time of (\S+) on 4 procs/m.exec(log) ?? [];
  if (!loopSeconds) throw new Error(`LAMMPS did not run on four tasks: ${log}`);
  if (run === runMpiJob) await sandbox.deleteAll(mpiJobs);
  await sandbox.cleanUp();
  return { seconds, loopSeconds: Number(loopSeconds) };
}

/** Times a short LAMMPS run from its creation until its status says that it has succeeded, and the loop of a longer one. */
export async function lammps({ rounds, mpiOperator, record }: Settings): Promise<void> {
  const sandbox = await bootAndWarmUp();
  await new Sandbox(hostFrom(process.env, console.error), "bench").add((host) => sshImage(host, "lammps"));
  const runs: Record<string, Run> = {
    Muster: runMiniCluster,
    ...(mpiOperator && { "MPI Operator": runMpiJob }),
  };
  if (mpiOperator) {
    const crd = parse(readFileSync(mpiOperator.crdFile, "utf8")) as CustomResourceDefinition;
    await sandbox.client.create(definitions, crd);
    // MPI Operator exits if it cannot list its kind at once.
    await until(() => sandbox.client.list(mpiJobs).then(Boolean, () => false), 100, 30);
  }
  const peer =
    mpiOperator &&
    (await startOperator(sandbox, mpiOperator.program, [`--lock-namespace=${namespace}`], "Started workers"));
  await withOperator(sandbox, thisBuild, async () => {
    // The first use of the image reads it from the disk, and is not counted.
    await measure(sandbox, runMiniCluster, shortSteps);
    for (let round = 0; round < rounds; round++)
      for (const [subject, run] of Object.entries(runs)) {
        record("LAMMPS, result", subject, (await measure(sandbox, run, shortSteps)).seconds);
        record("LAMMPS, loop time", subject, (await measure(sandbox, run, longSteps)).loopSeconds);
      }
  });
  await peer?.stop();
}
