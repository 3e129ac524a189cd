import { accessSync, constants } from "node:fs";
import { dirname } from "node:path";
import { parseArgs } from "node:util";
import type { Benchmark, Settings } from "./benchmark.ts";
import { manyAgents } from "./benchmarks/agents.ts";
import { call } from "./benchmarks/call.ts";
import { growth } from "./benchmarks/growth.ts";
import { lammps } from "./benchmarks/lammps.ts";
import { tenThousandClusters, thousandClusters } from "./benchmarks/many-clusters.ts";
import { manyPods } from "./benchmarks/many-pods.ts";
import { outputRate } from "./benchmarks/output.ts";
import { podOverhead } from "./benchmarks/overhead.ts";
import { eviction, timeToResult } from "./benchmarks/result.ts";
import { scale } from "./benchmarks/scale.ts";
import { scenarioSteps } from "./benchmarks/scenario.ts";
import { srunSteps } from "./benchmarks/srun.ts";
import { standingCluster } from "./benchmarks/standing.ts";
import { startUp, startUpWithDnsCache } from "./benchmarks/start-up.ts";
import { transferRate } from "./benchmarks/transfer.ts";
import { unrelatedPods } from "./benchmarks/unrelated-pods.ts";
import { validate } from "./benchmarks/validate.ts";
import { workspace } from "./benchmarks/workspace.ts";
import { fluxOperator, musterBuild, programIn, thisBuild } from "./operators.ts";

/** The benchmarks, by their names in `--only`. */
const benchmarks = new Map<string, Benchmark>([
  ["validate", validate],
  ["growth", growth],
  ["agents", manyAgents],
  ["uncached", startUp],
  ["cached", startUpWithDnsCache],
  ["result", timeToResult],
  ["eviction", eviction],
  ["lammps", lammps],
  ["standing", standingCluster],
  ["srun", srunSteps],
  ["output", outputRate],
  ["overhead", podOverhead],
  ["transfer", transferRate],
  ["workspace", workspace],
  ["call", call],
  ["scenario", scenarioSteps],
  ["strangers", unrelatedPods],
  ["wide", manyPods],
  ["thousand", thousandClusters],
  ["ten-thousand", tenThousandClusters],
  ["scale", scale],
]);
const allNames = [...benchmarks.keys()].join(",");

export const usage = `Usage: npm run bench -- [--rounds 5] [--only ${allNames}]
  [--baseline CHECKOUT] [--peer BINARY --peer-crd FILE [--peer-unlimited BINARY]]
  [--mpi-operator BINARY --mpi-operator-crd FILE] [--kwok BINARY] [--json FILE] [--chart FILE.svg]`;

const options = {
  rounds: { type: "string", default: "5" },
  only: { type: "string", default: allNames },
  baseline: { type: "string" },
  peer: { type: "string" },
  "peer-crd": { type: "string" },
  "peer-unlimited": { type: "string" },
  "mpi-operator": { type: "string" },
  "mpi-operator-crd": { type: "string" },
  kwok: { type: "string" },
  json: { type: "string" },
  chart: { type: "string" },
} as const;

export interface Flags extends Omit<Settings, "record"> {
  selected: { name: string; benchmark: Benchmark }[];
  jsonFile?: string;
  chartFile?: string;
}

function select(name: string): Flags["selected"][number] {
  const benchmark = benchmarks.get(name);
  if (!benchmark) throw new Error(`there is no measure named "${name}"`);
  return { name, benchmark };
}

function readPeers(released?: string, unlimited?: string, crdFile?: string): Flags["peers"] {
  if (!released && !unlimited && !crdFile) return [];
  if (!released || !crdFile) throw new Error("a peer needs --peer and --peer-crd");
  accessSync(crdFile, constants.R_OK);
  return Object.entries({ peer: released, "peer unlimited": unlimited }).flatMap(([name, program]) => {
    if (!program) return [];
    accessSync(program, constants.X_OK);
    return fluxOperator(name, program, crdFile);
  });
}

function readMpiOperator(program?: string, crdFile?: string): Flags["mpiOperator"] {
  if (!program && !crdFile) return undefined;
  if (!program || !crdFile) throw new Error("MPI Operator needs --mpi-operator and --mpi-operator-crd");
  accessSync(program, constants.X_OK);
  accessSync(crdFile, constants.R_OK);
  return { program, crdFile };
}

/** Throws for a bad flag. It checks every path too, so that a long run does not fail at its end. */
export function parseFlags(args: string[]): Flags {
  const { values } = parseArgs({ args, options });
  const { baseline, json, chart, kwok } = values;
  const rounds = Number(values.rounds);
  if (!Number.isInteger(rounds) || rounds < 1) throw new Error("--rounds must be a whole number, 1 or more");
  if (baseline) accessSync(programIn(baseline), constants.R_OK);
  if (kwok) accessSync(kwok, constants.X_OK);
  for (const file of [json, chart]) if (file) accessSync(dirname(file), constants.W_OK);
  return {
    rounds,
    selected: values.only.split(",").map(select),
    builds: baseline ? [thisBuild, musterBuild("baseline", baseline)] : [thisBuild],
    peers: readPeers(values.peer, values["peer-unlimited"], values["peer-crd"]),
    mpiOperator: readMpiOperator(values["mpi-operator"], values["mpi-operator-crd"]),
    kwok,
    jsonFile: json,
    chartFile: chart,
  };
}
