import type * as z from "zod";
import type { Container, Metadata, PodSpec } from "../../../kube/objects.ts";
import type { Problem } from "../../../schema/rules.ts";
import type { specFields } from "../../api/spec.ts";
import type { ReplicaSpec } from "./schema.ts";

/** What the parts of the translation share. */

export type Path = Problem["path"];

/** A MiniCluster's spec as it is written, without its defaults. */
export type WrittenSpec = z.input<typeof specFields>;

/** The job that is being translated, and what has been found in it that cannot be kept. */
export class Job {
  readonly warnings: Problem[] = [];
  readonly errors: Problem[] = [];
  /** What the pods' host names begin with. If the server is to generate the job's name, nothing can rely on the rest of that. */
  readonly name: string;

  constructor(readonly metadata: Partial<Metadata>) {
    this.name = metadata.name || metadata.generateName!.replace(/-+$/, "");
  }

  /** For what is not kept, where the work has the same result. */
  warn(path: Path, message: string): void {
    this.warnings.push({ path, message });
  }

  /** For what cannot be kept, where the result could differ. */
  refuse(path: Path, message: string): void {
    this.errors.push({ path, message });
  }
}

/** One entry of a job's replica specs, such as its Worker. */
export interface Replica extends ReplicaSpec {
  role: string;
  path: Path;
  pod: PodSpec;
  podPath: Path;
  /** The container that runs the work. */
  main: Container;
  mainPath: Path;
}

/** `path` ends with the role. The main container is the one with the name `mainName`, or else the first. */
export function replicaAt(path: Path, spec: ReplicaSpec, mainName?: string): Replica {
  const { spec: pod } = spec.template;
  const podPath = [...path, "template", "spec"];
  const index = Math.max(
    0,
    pod.containers.findIndex(({ name }) => name === mainName),
  );
  const main = pod.containers[index]!;
  return {
    ...spec,
    role: String(path.at(-1)),
    path,
    pod,
    podPath,
    main,
    mainPath: [...podPath, "containers", index],
  };
}

/** The two templates of a job, which become one. */
export interface Templates {
  /** The template of most pods: the Worker's, if the job has workers. */
  base: Replica;
  /** The Launcher's or the Master's, if the job has workers too. */
  head?: Replica;
  /** Whether the head has the lead to itself. Otherwise it shares the lead with the first worker. */
  headHasPod: boolean;
}

/** The host list of a job's workers, which has no entry if there are none. */
export function workerHosts({ name }: Job, count: number): string[] {
  return count === 0 ? [] : [`${name}-worker-${count === 1 ? 0 : `[0-${count - 1}]`}`];
}
