import { shellName } from "../../../schema/fields.ts";
import { elasticVariables, fixWorkers } from "./elastic.ts";
import { refuseDifference } from "./fields.ts";
import { type Job, type Replica, replicaAt, type Templates, type WrittenSpec, workerHosts } from "./job.ts";
import { podFields } from "./pods.ts";
import { type Program, References, requireProgram, usesEntrypoint, wordsOf, workFields } from "./program.ts";
import { withRunPolicy } from "./run-policy.ts";
import type { PyTorchJobSpec } from "./schema.ts";
import {
  type Declared,
  differing,
  isNamedIn,
  joinSources,
  podIndex,
  translateVariable,
  type Variable,
  variablesIn,
} from "./variables.ts";
import { readWorkerCommand } from "./worker-command.ts";

/** A PyTorchJob becomes a MiniCluster whose lead is the Master, or else the first worker. So a pod's index is its RANK. */

const specsPath = ["spec", "pytorchReplicaSpecs"];

function portOf({ main }: Replica): number {
  return main.ports?.find(({ name }) => name === "pytorchjob-port")?.containerPort ?? 23_456;
}

/** The variables that Kubeflow adds to each container. Only a job with a Master has ranks. */
function operatorVariables(
  job: Job,
  spec: PyTorchJobSpec,
  size: number,
  { base, head = base }: Templates,
): Variable[] {
  const { nprocPerNode = "auto", elasticPolicy } = spec;
  const [address, port] = [`${job.name}-master-0`, String(portOf(head))];
  const hasMaster = head.role === "Master";
  const values = {
    PYTHONUNBUFFERED: "1",
    ...(hasMaster && {
      ...{ MASTER_ADDR: address, MASTER_PORT: port, PET_MASTER_ADDR: address, PET_MASTER_PORT: port },
      WORLD_SIZE: String(size * (Number(nprocPerNode) || 1)),
    }),
    PET_NNODES: String(size),
    PET_NPROC_PER_NODE: nprocPerNode,
    ...(elasticPolicy && elasticVariables(job, elasticPolicy, portOf(base))),
  };
  return [
    ...Object.entries(values).map(([name, value]) => ({ name, value })),
    ...(hasMaster ? ["RANK", "PET_NODE_RANK"].map((name) => ({ name, valueFrom: podIndex })) : []),
  ];
}

/** A template's variables, without those that Kubeflow would replace. */
function ownVariables(job: Job, replica: Replica, added: Variable[]): Declared[] {
  return variablesIn(replica).filter(({ variable, path }) => {
    const replacement = added.find(({ name }) => name === variable.name);
    if (replacement && (replacement.valueFrom ?? replacement.value !== variable.value))
      job.warn(path, "is replaced by Kubeflow's variable of that name");
    return !replacement;
  });
}

/** Divides the variables into those of every pod, and those that a script sets in only the Master or only the workers. */
function divideVariables(
  job: Job,
  [ofBase, ofHead]: Declared[][],
): { common: Declared[]; own: Record<string, string>[] } {
  const apart = [differing(ofBase!, ofHead!), differing(ofHead!, ofBase!)];
  const canExport = ({ variable }: Declared): boolean => !variable.valueFrom && shellName.test(variable.name);
  const forAll = apart.flatMap((declared, side) =>
    declared.filter((each) => {
      if (canExport(each)) return false;
      if (isNamedIn(apart[1 - side]!, each))
        job.refuse(
          each.path,
          "has another source in the other template, but all pods have one; make the two the same",
        );
      else job.warn(each.path, "is given to every pod");
      return true;
    }),
  );
  return {
    common: [...ofBase!.filter((each) => !apart[0]!.includes(each)), ...forAll],
    own: apart.map((declared) =>
      Object.fromEntries(
        declared.filter(canExport).map(({ variable: { name, value = "" } }) => [name, value]),
      ),
    ),
  };
}

function templatesOf(job: Job, spec: PyTorchJobSpec): (Templates & { workers: number }) | undefined {
  const [master, worker] = (["Master", "Worker"] as const).map((role) => {
    const given = spec.pytorchReplicaSpecs[role];
    return given && replicaAt([...specsPath, role], given, "pytorch");
  });
  if (master && (master.replicas ?? 1) !== 1) job.refuse([...master.path, "replicas"], "must be 1");
  const workers = worker ? (worker.replicas ?? 1) : 0;
  if (!spec.elasticPolicy && workers === 0 && master) return { base: master, headHasPod: true, workers };
  if (!worker || (workers === 0 && !spec.elasticPolicy)) return undefined;
  const pods = { workers, masters: master ? 1 : 0 };
  return {
    base: worker,
    head: master,
    headHasPod: true,
    workers: spec.elasticPolicy ? fixWorkers(job, spec.elasticPolicy, pods, wordsOf(worker.main)) : workers,
  };
}

/** Kubeflow ends a job when its Master has, so a worker may only stay up for it. Muster keeps every pod up until all are done. */
function wordsOfWorker({ base, head }: Templates): string[] {
  const words = wordsOf(base.main);
  const command = head && readWorkerCommand(words);
  if (command?.type === "nothing") return ["true"];
  return command?.type === "setup" ? command.words : words;
}

export function translatePyTorchJob(job: Job, spec: PyTorchJobSpec): WrittenSpec | undefined {
  const found = templatesOf(job, spec);
  if (!found)
    return void job.refuse(specsPath, `must have ${spec.elasticPolicy ? "a" : "a Master or a"} Worker`);
  const { workers, ...templates } = found;
  const { base, head = base } = templates;
  const replicas = [...new Set([head, base])];
  const masters = head.role === "Master" ? [`${job.name}-master-0`] : [];
  const size = masters.length + workers;
  for (const replica of replicas) requireProgram(job, replica);
  if (head.main.workingDir !== base.main.workingDir)
    refuseDifference({ job, headPath: head.mainPath, baseRole: base.role }, "workingDir");

  const added = operatorVariables(job, spec, size, templates);
  const declared = replicas.map((replica) => ownVariables(job, replica, added));
  const { common, own } = divideVariables(job, [declared.at(-1)!, declared[0]!]);
  const variables = [...common.map((each) => translateVariable(job, templates, each)), ...added];
  const names = [...variables.map(({ name }) => name), ...own.flatMap(Object.keys)];
  const references = new References(
    names,
    replicas.some(({ main }) => main.envFrom),
  );
  const inWorkers: Program = { words: wordsOfWorker(templates), variables: own[0] };
  const pods = podFields(job, templates, {
    ...workFields(references, inWorkers, { words: wordsOf(head.main), variables: own[1] }),
    useEntrypoint: replicas.some(({ main }) => usesEntrypoint(main)),
    workingDir: base.main.workingDir,
    variables,
    envFrom: joinSources(job, templates, false),
    sidecarVariables: added,
    isForSsh: false,
  });
  const network = { hostNames: [[...masters, ...workerHosts(job, workers)].join()] };
  return withRunPolicy(job, { runtime: "torch", size, network, ...pods }, spec.runPolicy ?? {}, {
    replicas,
    byLimit: "unlessNever",
  });
}
