import type { MusterBuild, Operator } from "./operators.ts";

export interface Settings {
  rounds: number;
  /** This checkout's build, and then the baseline if there is one. */
  builds: MusterBuild[];
  /** The Flux Operator as released, and then its build without a rate limit. Both are optional. */
  peers: Operator[];
  mpiOperator?: { program: string; crdFile: string };
  /** The program `kwok`, which plays the kubelets of nodes that do not exist. */
  kwok?: string;
  /** Adds one sample. The subject is what was measured, such as "Muster", "peer" or "floor". */
  record: (measure: string, subject: string, value: number) => void;
}

/** What one name of `--only` runs. */
export type Benchmark = (settings: Settings) => Promise<void>;

/** The values of all rounds, by measure and then by subject. */
export type Samples = Record<string, Record<string, number[]>>;
