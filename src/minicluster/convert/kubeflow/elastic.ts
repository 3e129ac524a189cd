import { present } from "./fields.ts";
import type { Job } from "./job.ts";
import type { ElasticPolicy } from "./schema.ts";

/** A PyTorchJob's `elasticPolicy`, which runs at a fixed size. */

const path = ["spec", "elasticPolicy"];

function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}

/**
 * The number of workers: those that the job would start with, within the policy's limits. A torchrun that is given
 * `--nnodes` would wait for ever at any other size than that allows, so that counts too.
 */
export function fixWorkers(
  job: Job,
  policy: ElasticPolicy,
  pods: { workers: number; masters: number },
  words: string[],
): number {
  const { workers, masters } = pods;
  const { minReplicas = policy.maxReplicas ?? workers, maxReplicas = policy.minReplicas ?? workers } = policy;
  const [, least = 0, most = least || Infinity] =
    /--nnodes[= ](\d+)(?::(\d+))?(?![\w:$])/.exec(words.join(" ")) ?? [];
  const allowed = clamp(workers, minReplicas, maxReplicas);
  const fixed = clamp(allowed, Number(least) - masters, Number(most) - masters);
  if (fixed < minReplicas || fixed > maxReplicas)
    job.refuse(
      path,
      `allows ${minReplicas} to ${maxReplicas} workers, but the command's --nnodes needs ${fixed}`,
    );
  else
    job.warn(
      path,
      `runs at a fixed size of ${fixed + masters} ${fixed + masters === 1 ? "pod" : "pods"}${fixed === allowed ? "" : ", as the command's --nnodes asks"}; if one is lost, all start again`,
    );
  return fixed;
}

/** The variables from which torchrun takes the policy. The rendezvous is at the first worker, unless the policy names a host. */
export function elasticVariables({ name }: Job, policy: ElasticPolicy, port: number): Record<string, string> {
  const { rdzvHost = `${name}-worker-0`, rdzvPort = port, rdzvBackend = "c10d" } = policy;
  return present({
    PET_RDZV_ENDPOINT: `${rdzvHost}:${rdzvPort}`,
    PET_RDZV_BACKEND: rdzvBackend,
    PET_RDZV_ID: policy.rdzvId,
    PET_RDZV_CONF: policy.rdzvConf?.map(({ key, value }) => `${key}=${value}`).join(),
    PET_MAX_RESTARTS: policy.maxRestarts?.toString(),
    PET_NPROC_PER_NODE: policy.nProcPerNode?.toString(),
    PET_STANDALONE: policy.standalone ? "1" : undefined,
  }) as Record<string, string>;
}
