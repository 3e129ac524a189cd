import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { corpus } from "./specs.ts";

/** Gives a job to `muster run`, and resolves with what that printed and the MiniCluster's last status. */
export async function runJob(site, job) {
  const result = await site.startMuster("run", ["-"], JSON.stringify(job)).done;
  return { ...result, status: await site.status(job.metadata.name) };
}

/** One of MPI Operator's `pi` examples with another image and program. The sandbox has no registry to pull from each time. */
export function piExample(file, image, program, skip) {
  const path = join(corpus, "kubeflow", file);
  if (!existsSync(path)) skip("upstream's files are not at MUSTER_CORPUS");
  const text = readFileSync(path, "utf8").replace(/mpioperator\/mpi-pi:\w+/g, image);
  const job = parse(text.replace(/^ *imagePullPolicy: Always\n/gm, ""));
  job.spec.mpiReplicaSpecs.Launcher.template.spec.containers[0].args.splice(-1, 1, ...program);
  return job;
}
