import type { Client } from "../../../kube/client.ts";
import type { JobResult, StandingJob } from "../../../protocol/standing.ts";
import type { Printer } from "../../../terminal/printer.ts";
import type { LineFlags } from "../../../terminal/view.ts";
import type { StoredMiniCluster } from "../../api/minicluster.ts";

export interface ReadOptions extends LineFlags {
  follow?: boolean;
  /** Whether standard error goes to standard output too. */
  isMerged?: boolean;
  printer: Printer;
  signal: AbortSignal;
}

/** One row of the table in `muster status`. */
export interface ListedJob {
  id: string;
  name: string;
  state: string;
  tasks: string;
  pods: string;
  seconds: number;
  result: string;
}

/** The jobs of a standing cluster, which Flux runs if the cluster has it, and otherwise the agents. */
export interface JobQueue {
  client: Client;
  cluster: StoredMiniCluster;
  /** Whether a job's input file must be in every pod, and not only in the lead. */
  needsInputEverywhere: boolean;
  /** Calls `onId` once the job is accepted. With `read` it follows the job, and resolves with its result if it saw the end. */
  submit(job: StandingJob, onId: (id: string) => void, read?: ReadOptions): Promise<JobResult | undefined>;
  /** Prints a job's output. */
  read(id: string, options: ReadOptions): Promise<unknown>;
  cancel(id: string): Promise<void>;
  list(signal?: AbortSignal): Promise<ListedJob[]>;
  hasActiveJobs(): Promise<boolean>;
}
