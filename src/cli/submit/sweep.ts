import { scenarios } from "../../frisbee/scenario/api/status.ts";
import { InputError } from "../../terminal/errors.ts";
import type { FileFlags } from "../run/add-transfer.ts";
import type { JobFlags } from "./flags.ts";
import type { Draft } from "./manifest.ts";

/** Refuses the flags that do not go with `--matrix`, or that need it. */
export function checkSweepFlags({ matrix, concurrency, upload, download }: JobFlags & FileFlags): void {
  if (concurrency && !matrix) throw new InputError("--concurrency needs --matrix");
  if (matrix && (upload ?? download))
    throw new InputError(
      "--upload and --download serve one job; give a sweep its files with --claim or --script, and write small results to $MUSTER_OUTPUTS",
    );
}

/** The Scenario that runs a MiniCluster once for each point of `--matrix`. */
export function sweepOf({ metadata, spec }: Draft, { matrix, concurrency }: JobFlags): object {
  const action = {
    name: "run",
    action: "MiniCluster",
    matrix,
    concurrency,
    failFast: false,
    minicluster: spec,
  };
  return { apiVersion: scenarios.apiVersion, kind: scenarios.kind, metadata, spec: { actions: [action] } };
}
