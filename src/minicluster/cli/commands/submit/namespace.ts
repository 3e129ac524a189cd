import type { Client } from "../../../../kube/client.ts";
import { ignoring } from "../../../../kube/errors.ts";
import type { KubeObject } from "../../../../kube/objects.ts";
import { namespaces, resource } from "../../../../kube/resources.ts";
import { quantityValue } from "../../../../schema/fields.ts";
import { someOf } from "../../../../terminal/names.ts";
import { printStderr } from "../../../../terminal/terminal.ts";
import { serverLimits } from "../../../../workspace/cluster/objects.ts";
import type { MiniCluster } from "../../../api/minicluster.ts";
import { type Plan, planFor } from "../../../plan/plan.ts";
import { type DiskRules, diskResource } from "./disk.ts";
import { type Draft, restrictedContext, withMain } from "./manifest.ts";

type Amounts = Record<string, string | undefined>;
type Limit = Partial<Record<"default" | "defaultRequest" | "min" | "max", Amounts>>;

const quotas = resource<KubeObject & { spec?: { hard?: Amounts } }>("v1", "ResourceQuota");
const limitRanges = resource<KubeObject & { spec?: { limits?: Limit[] } }>("v1", "LimitRange");

/** What a namespace demands of every pod. */
export interface Demands {
  isRestricted: boolean;
  /** The user ids that OpenShift allows in the namespace, and the first group id that it allows. */
  assigned?: { firstUser: number; lastUser: number; group: number };
  queueProblem?: string;
  /** The least total that a quota allows, for each resource that a pod must then state and that gets no default. */
  ceilings: { cpu?: number; memory?: number };
  disk: DiskRules;
}

const usualUser = 1000;
const mebibyte = 2 ** 20;

/** The first block of ids in one of OpenShift's annotations, which is written as FIRST/COUNT or FIRST-LAST. */
function idBlock(text = ""): { first: number; last: number } | undefined {
  const [, first, form, end] = /^(\d+)([-/])(\d+)/.exec(text) ?? [];
  if (!first) return undefined;
  return { first: Number(first), last: form === "-" ? Number(end) : Number(first) + Number(end) - 1 };
}

function assignedIds(annotations: Record<string, string> = {}): Demands["assigned"] {
  const users = idBlock(annotations["openshift.io/sa.scc.uid-range"]);
  const groups = idBlock(annotations["openshift.io/sa.scc.supplemental-groups"]);
  return users && { firstUser: users.first, lastUser: users.last, group: (groups ?? users).first };
}

/** Reads a namespace's demands. What the user may not read is taken to demand nothing. */
export async function demandsOf(client: Client, namespace: string, queue?: string): Promise<Demands> {
  const [found, allQuotas = [], ranges = [], queueProblem] = await Promise.all([
    client.get(namespaces, { name: namespace }).catch(ignoring(403)),
    client.list(quotas, { namespace }).catch(ignoring(403)),
    client.list(limitRanges, { namespace }).catch(ignoring(403)),
    queue ? findQueueProblem(client, namespace, queue) : undefined,
  ]);
  const limits = ranges.flatMap(({ spec }) => spec?.limits ?? []);
  const totalOf = (name: string): number | undefined => {
    const keys = [name, `requests.${name}`, `limits.${name}`];
    const totals = allQuotas.flatMap(({ spec }) => keys.flatMap((key) => spec?.hard?.[key] ?? []));
    return totals.length > 0 ? Math.min(...totals.map(quantityValue)) : undefined;
  };
  const ceilingOf = (name: string): number | undefined =>
    limits.some((limit) => limit.default?.[name]) ? undefined : totalOf(name);
  const diskSizes = (...fields: (keyof Limit)[]): number[] =>
    limits
      .flatMap((limit) => fields.flatMap((field) => limit[field]?.[diskResource] ?? []))
      .map(quantityValue);
  return {
    isRestricted: found?.metadata.labels?.["pod-security.kubernetes.io/enforce"] === "restricted",
    assigned: assignedIds(found?.metadata.annotations),
    queueProblem,
    ceilings: { cpu: ceilingOf("cpu"), memory: ceilingOf("memory") },
    disk: {
      usual: diskSizes("default")[0],
      least: Math.max(0, ...diskSizes("min", "defaultRequest")),
      most: Math.min(...diskSizes("max")),
      total: totalOf(diskResource),
    },
  };
}

/** The main container's security context, if the namespace demands more of it than the job has. */
function securityContextFor(
  { main, spec }: Plan,
  { isRestricted, assigned }: Demands,
  userWord: string,
): object | undefined {
  const given = main.securityContext?.runAsUser ?? spec.pod?.securityContext?.runAsUser;
  if (assigned && given !== undefined && (given < assigned.firstUser || given > assigned.lastUser))
    printStderr(
      `muster: warning: OpenShift gives this namespace the users ${assigned.firstUser} to ${assigned.lastUser}, and may refuse the user ${given}; leave it out`,
    );
  if (!isRestricted) return undefined;
  const user = given ?? assigned?.firstUser ?? usualUser;
  if (given === undefined)
    printStderr(`muster: the namespace is restricted, so the job runs as ${userWord} ${user}`);
  const hasClaim = Object.values(main.volumes ?? {}).some(({ claimName }) => claimName);
  const group = hasClaim && assigned && { fsGroup: assigned.group };
  return { ...restrictedContext(user, hasClaim), ...group, ...main.securityContext };
}

/**
 * Adds what the namespace demands and the job lacks, and says so. Under a quota each task gets a CPU and 1 GiB, or
 * less if the job would otherwise never fit beside its workspace's pod. `parsed` is the draft with its defaults.
 */
export function withDemands(
  draft: Draft,
  parsed: MiniCluster,
  demands: Demands,
  { hasWorkspace = false, isSbatch = false } = {},
): Draft {
  const { ceilings, queueProblem } = demands;
  if (queueProblem) printStderr(`muster: warning: ${queueProblem}`);
  const plan = planFor(parsed);
  const { main, spec, maxSize, size } = plan;
  const tasks = Math.max(1, Math.ceil(spec.tasks / size));
  const share = (name: "cpu" | "memory", perTask: number, unit: number): number | undefined => {
    const ceiling = ceilings[name];
    if (ceiling === undefined || (main.resources?.limits?.[name] ?? main.resources?.requests?.[name]))
      return undefined;
    const ofWorkspace = hasWorkspace ? Math.min(quantityValue(serverLimits[name]), ceiling / 2) : 0;
    return Math.max(1, Math.floor(Math.min(tasks * perTask, (ceiling - ofWorkspace) / maxSize) / unit));
  };
  const [cpu, memory] = [share("cpu", 1, 0.001), share("memory", 1024 * mebibyte, mebibyte)];
  const amounts = {
    cpu: cpu && (cpu % 1000 ? `${cpu}m` : String(cpu / 1000)),
    memory: memory && `${memory}Mi`,
  };
  // The amounts are named by `submit`'s flags, which `sbatch` lacks.
  const [cpuWord, memoryWord] = isSbatch ? ["cpu=", "memory="] : ["--cpus ", "--memory "];
  const given = [cpu && cpuWord + amounts.cpu, memory && memoryWord + amounts.memory].filter(Boolean);
  if (given.length > 0) printStderr(`muster: the namespace has a quota, so each pod gets ${given.join(" ")}`);
  return withMain(draft, {
    resources: given.length > 0 ? { requests: amounts, limits: amounts } : undefined,
    securityContext: securityContextFor(plan, demands, isSbatch ? "the user" : "--user"),
  });
}

/** Says why a job will not wait its turn in this Kueue queue, if that can be seen before it is submitted. */
async function findQueueProblem(
  client: Client,
  namespace: string,
  queue: string,
): Promise<string | undefined> {
  const group = await client.transport
    .json<{ preferredVersion: { groupVersion: string } }>({ path: "/apis/kueue.x-k8s.io" })
    .catch(ignoring(404));
  if (!group) return `Kueue is not installed, so the job will not wait in the queue ${queue}`;
  const localQueues = resource(group.preferredVersion.groupVersion, "LocalQueue");
  const found = await client.list(localQueues, { namespace }).catch(ignoring(403));
  const names = found?.map(({ metadata }) => metadata.name);
  if (!names || names.includes(queue)) return undefined;
  const others = names.length > 0 ? someOf(names) : "none";
  return `the namespace ${namespace} has no LocalQueue ${queue}, so the job waits until there is one; it has ${others}`;
}
