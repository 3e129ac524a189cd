import { gpuResource, quantityValue } from "../../../schema/fields.ts";
import { present } from "./fields.ts";
import { type Job, type Replica, replicaAt, type Templates, type WrittenSpec, workerHosts } from "./job.ts";
import { podFields, type Work } from "./pods.ts";
import { References, requireProgram, usesEntrypoint, wordsOf, workFields } from "./program.ts";
import { withRunPolicy } from "./run-policy.ts";
import type { MpiJobSpec } from "./schema.ts";
import {
  differing,
  isNamedIn,
  joinSources,
  translateVariable,
  type Variable,
  variablesIn,
} from "./variables.ts";
import { readWorkerCommand } from "./worker-command.ts";

/**
 * An MPIJob becomes a MiniCluster with a pod for each host of its hostfile. The launcher's command runs in the lead, which
 * is the first of those hosts.
 */

/** With these, a launcher is kept from the GPUs. Here they would keep the tasks from them too. */
const gpuVariables = /^(NVIDIA_VISIBLE_DEVICES|NVIDIA_DRIVER_CAPABILITIES|(CUDA|HIP|ROCR)_VISIBLE_DEVICES)$/;
/** A `v1` MPIJob does not say which MPI it has. Only Hydra, the launcher of MPICH and of Intel MPI, has these. */
const signsOfHydra = /I_MPI_|HYDRA_|\.hydra\b|setvars\.sh|[ "]-(ppn|genv|genvall|hosts|perhost)[ "]/;

/** The ways in which a script asks whether sshd is up, other than by running `ssh`. */
const probesSshd =
  /\b(nc|ncat|netcat|telnet)\s[^;&|\n]*\s(22){1,2}\b|\/dev\/tcp\/[^\s/]+\/(22){1,2}\b|\bssh-keyscan\b/;

function hasGpu({ main }: Replica): boolean {
  const limits = Object.entries(main.resources?.limits ?? {});
  return limits.some(([name, count]) => gpuResource.test(name) && quantityValue(count) > 0);
}

/** The launcher's variables win. Under `v2beta1`, sshd hid the workers' own from the tasks, and under `v1` nothing did. */
function joinVariables(job: Job, templates: Templates, isV1: boolean): Variable[] {
  const { base, head, headHasPod } = templates;
  const ofBase = variablesIn(base);
  const hiding = head && !headHasPod ? differing(variablesIn(head), ofBase) : [];
  const ofHead = (head ? variablesIn(head) : []).filter((each) => {
    const { name, value = "" } = each.variable;
    const hides = gpuVariables.test(name) && /^(|-1|none|void)$/.test(value);
    if (!hides || !hiding.some(({ variable }) => variable === each.variable)) return true;
    job.warn(each.path, "is left out, since it would hide the GPUs from the tasks too");
    return false;
  });
  for (const { path } of differing(ofBase, ofHead).filter((each) => isNamedIn(ofHead, each)))
    if (isV1)
      job.refuse(
        path,
        "has another value in the Launcher, but all pods have one template; pass it to mpirun instead",
      );
    else job.warn(path, "has the Launcher's value in every pod");
  const all = [...ofHead, ...ofBase.filter((each) => !isNamedIn(ofHead, each))];
  return all.map((each) => translateVariable(job, templates, each));
}

/** What Open MPI is told besides what the runtime tells it. `launcher` is the text of the Launcher's container. */
function openMpiDefaults(launcher: string, slots: number | undefined): Variable[] {
  // `--map-by slot:PE=4` binds each task to its cores, unless a variable says otherwise, as the runtime's would.
  const isBound = /:pe=/i.test(launcher) && !launcher.includes("-bind-to");
  const unit = /hwthread|hwtcpus/i.test(launcher) ? "hwthread" : "core";
  const values = {
    // A host that a script names by itself has these slots too.
    ...(slots && { OMPI_MCA_orte_set_default_slots: String(slots) }),
    ...(isBound && {
      OMPI_MCA_hwloc_base_use_hwthreads_as_cpus: unit === "core" ? "0" : "1",
      OMPI_MCA_hwloc_base_binding_policy: unit,
      PRTE_MCA_hwloc_default_binding_policy: unit,
    }),
  };
  return Object.entries(values).map(([name, value]) => ({ name, value }));
}

/** The hook with what the workers' command does besides starting sshd. */
function setupOf(job: Job, { base, head, headHasPod }: Templates, references: References): Work["hooks"] {
  const command = head && readWorkerCommand(wordsOf(base.main));
  const path = [...base.mainPath, base.main.args ? "args" : "command"];
  if (command?.type === "unknown")
    job.refuse(
      path,
      `ends with ${command.program}, where a worker must end with sshd or sleep for ever; Muster needs no sshd, so remove the command, or move its setup to an init container`,
    );
  if (command?.type !== "setup") return undefined;
  const userOf = ({ main, pod }: Replica): unknown =>
    main.securityContext?.runAsUser ?? pod.securityContext?.runAsUser;
  if (userOf(head!) !== undefined && userOf(head!) !== userOf(base))
    job.refuse(
      path,
      "does more than start sshd, and would do so as the Launcher's user; move that to an init container",
    );
  const line = command.words.map((word) => references.shellWordOf(word)).join(" ");
  const folder = base.main.workingDir ? `cd ${references.shellWordOf(base.main.workingDir)} && ` : "";
  // Under sshd, bash read this file before it started the tasks.
  const exports = line.includes(".bashrc") ? ["set +eu; . ~/.bashrc; true"] : [];
  const hook = [`(${folder}K_MPI_JOB_ROLE=worker ${line}) || exit`, ...command.limits, ...exports].join("\n");
  return headHasPod ? { workerPre: hook } : { pre: hook };
}

/** The files that Kubeflow mounts at /etc/mpi. */
function filesOf(hosts: string[], line: (host: string) => string, isV1: boolean): Record<string, string> {
  const discover = isV1 ? "sed 's/ slots=/:/'" : "sed 's/[ :].*//'";
  return {
    "/etc/mpi/hostfile": hosts.map((host) => `${line(host)}\n`).join(""),
    "/etc/mpi/discover_hosts.sh": `#!/bin/sh\n${discover} /etc/mpi/hostfile\n`,
    ...(isV1 && { "/etc/mpi/kubexec.sh": '#!/bin/sh\nexec ssh -n "$@"\n' }),
  };
}

function templatesOf(
  job: Job,
  spec: MpiJobSpec,
  isV1: boolean,
): Templates & { launcher: Replica; workers: number } {
  const { Launcher, Worker } = spec.mpiReplicaSpecs;
  const launcher = replicaAt(["spec", "mpiReplicaSpecs", "Launcher"], Launcher, spec.mainContainer);
  const workers = Worker ? (Worker.replicas ?? 0) : 0;
  if ((launcher.replicas ?? 1) !== 1) job.refuse([...launcher.path, "replicas"], "must be 1");
  if (Worker && Worker.replicas === undefined)
    job.refuse(["spec", "mpiReplicaSpecs", "Worker", "replicas"], "is required");
  if (workers === 0) return { launcher, workers, base: launcher, headHasPod: true };
  const base = replicaAt(["spec", "mpiReplicaSpecs", "Worker"], Worker!, spec.mainContainer);
  // Under `v1`, a worker with no command only sleeps, whatever its arguments.
  if (isV1 && usesEntrypoint(base.main)) delete base.main.args;
  const headHasPod = isV1 ? hasGpu(launcher) : !!spec.runLauncherAsWorker;
  return { launcher, workers, base, head: launcher, headHasPod };
}

function checkLauncher(job: Job, launcher: Replica, workers: number): void {
  const line = wordsOf(launcher.main).join(" ");
  const path = [...launcher.mainPath, launcher.main.args ? "args" : "command"];
  requireProgram(job, launcher);
  if (line.includes("discover_hosts"))
    job.warn(path, `uses discover_hosts.sh, which lists the same ${workers} workers for the whole run`);
  const [probe] = probesSshd.exec(line) ?? [];
  if (probe)
    job.refuse(
      path,
      `looks for sshd with \`${probe}\`, and no pod has one; remove that, since the work starts when all pods are up`,
    );
}

export function translateMpiJob(job: Job, spec: MpiJobSpec, isV1: boolean): WrittenSpec {
  const { launcher, workers, ...templates } = templatesOf(job, spec, isV1);
  const { base, headHasPod } = templates;
  const { slotsPerWorker: slots = 1, mpiImplementation = "OpenMPI" } = spec;
  const text = JSON.stringify(launcher.main);
  const isHydra = isV1 ? signsOfHydra.test(text) : mpiImplementation !== "OpenMPI";
  checkLauncher(job, launcher, workers);

  const given = joinVariables(job, templates, isV1);
  const defaults = isHydra ? [] : openMpiDefaults(text, isV1 ? undefined : slots);
  const variables = [...given, ...defaults.filter(({ name }) => given.every((each) => each.name !== name))];
  const references = new References(
    variables.map(({ name }) => name),
    !!(launcher.main.envFrom ?? base.main.envFrom),
  );
  // An ENTRYPOINT that saw this variable would ask DNS for the workers' names, and wait minutes for them.
  const role = isV1 ? [] : ["/usr/bin/env", "K_MPI_JOB_ROLE=launcher"];
  const pods = podFields(job, templates, {
    ...workFields(references, { words: [...role, ...wordsOf(launcher.main)] }),
    hooks: setupOf(job, templates, references),
    useEntrypoint: usesEntrypoint(launcher.main) || (usesEntrypoint(base.main) && !!base.main.args?.length),
    workingDir: launcher.main.workingDir,
    variables,
    envFrom: joinSources(job, templates, !isV1),
    isForSsh: true,
  });

  const launcherHost = `${job.name}-launcher`;
  const hosts = [
    ...(headHasPod ? [launcherHost] : []),
    ...Array.from({ length: workers }, (_, index) => `${job.name}-worker-${index}`),
  ];
  const hostNames = headHasPod
    ? [[launcherHost, ...workerHosts(job, workers)].join()]
    : [...workerHosts(job, workers), launcherHost];
  // Before version 0.5, MPI Operator had the workers in a subdomain of this name.
  const headlessName = text.includes(`.${job.name}-worker`) ? `${job.name}-worker` : undefined;
  const own: WrittenSpec = {
    runtime: isHydra ? "mpich" : "openmpi",
    size: hosts.length,
    tasks: hosts.length * slots,
    // Under Kubeflow each pod has its own files, and two of them may well write to one path.
    shareWorkingDir: false,
    network: present({ hostNames, headlessName }),
    files: filesOf(hosts, (host) => (isHydra && !isV1 ? `${host}:${slots}` : `${host} slots=${slots}`), isV1),
    ...pods,
  };
  const policy = { cleanPodPolicy: spec.cleanPodPolicy, ...spec.runPolicy };
  return withRunPolicy(job, own, policy, { replicas: [launcher], byLimit: isV1 ? "never" : "always" });
}
