import type { MiniCluster } from "../../kinds/minicluster/api/minicluster.ts";
import { planFor } from "../../kinds/minicluster/controller/plan.ts";
import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import type { KubeObject } from "../../kube/objects.ts";
import { namespaces, resource } from "../../kube/resources.ts";
import { quantityValue } from "../../schema/fields.ts";
import { printStderr } from "../../terminal/terminal.ts";
import { type Draft, restrictedContext, withMain } from "./manifest.ts";

type Amounts = Record<string, string | undefined>;

const quotas = resource<KubeObject & { spec?: { hard?: Amounts } }>("v1", "ResourceQuota");
const limitRanges = resource<KubeObject & { spec?: { limits?: { default?: Amounts }[] } }>(
  "v1",
  "LimitRange",
);

/** What a namespace demands of every pod. */
export interface Demands {
  isRestricted: boolean;
  /** The least total that a quota allows, for each resource that a pod must then state and that gets no default. */
  ceilings: { cpu?: number; memory?: number };
}

const usualUser = 1000;
const mebibyte = 2 ** 20;

/** Reads a namespace's demands. What the user may not read is taken to demand nothing. */
export async function demandsOf(client: Client, namespace: string): Promise<Demands> {
  const [found, allQuotas = [], ranges = []] = await Promise.all([
    client.get(namespaces, { name: namespace }).catch(ignoring(403)),
    client.list(quotas, { namespace }).catch(ignoring(403)),
    client.list(limitRanges, { namespace }).catch(ignoring(403)),
  ]);
  const ceilingOf = (name: string): number | undefined => {
    if (ranges.some(({ spec }) => spec?.limits?.some((limit) => limit.default?.[name]))) return undefined;
    const keys = [name, `requests.${name}`, `limits.${name}`];
    const totals = allQuotas.flatMap(({ spec }) => keys.flatMap((key) => spec?.hard?.[key] ?? []));
    return totals.length > 0 ? Math.min(...totals.map(quantityValue)) : undefined;
  };
  return {
    isRestricted: found?.metadata.labels?.["pod-security.kubernetes.io/enforce"] === "restricted",
    ceilings: { cpu: ceilingOf("cpu"), memory: ceilingOf("memory") },
  };
}

/**
 * Adds what the namespace demands and the job lacks, and says so. Under a quota each task gets a CPU and 1 GiB, or
 * less if the job would otherwise never fit. `parsed` is the draft with its defaults.
 */
export function withDemands(draft: Draft, parsed: MiniCluster, { isRestricted, ceilings }: Demands): Draft {
  const { main, spec, maxSize, size } = planFor(parsed);
  const tasks = Math.max(1, Math.ceil(spec.tasks / size));
  const share = (name: "cpu" | "memory", perTask: number, unit: number): number | undefined => {
    const ceiling = ceilings[name];
    if (ceiling === undefined || (main.resources?.limits?.[name] ?? main.resources?.requests?.[name]))
      return undefined;
    return Math.max(1, Math.floor(Math.min(tasks * perTask, ceiling / maxSize) / unit));
  };
  const [cpu, memory] = [share("cpu", 1, 0.001), share("memory", 1024 * mebibyte, mebibyte)];
  const amounts = {
    cpu: cpu && (cpu % 1000 ? `${cpu}m` : String(cpu / 1000)),
    memory: memory && `${memory}Mi`,
  };
  const given = [cpu && `--cpus ${amounts.cpu}`, memory && `--memory ${amounts.memory}`].filter(Boolean);
  if (given.length > 0) printStderr(`muster: the namespace has a quota, so each pod gets ${given.join(" ")}`);
  const hasClaim = Object.values(main.volumes ?? {}).some(({ claimName }) => claimName);
  const user = main.securityContext?.runAsUser ?? spec.pod?.securityContext?.runAsUser;
  if (isRestricted && user === undefined)
    printStderr(`muster: the namespace is restricted, so the job runs as --user ${usualUser}`);
  return withMain(draft, {
    resources: given.length > 0 ? { requests: amounts, limits: amounts } : undefined,
    securityContext: isRestricted
      ? { ...restrictedContext(user ?? usualUser, hasClaim), ...main.securityContext }
      : undefined,
  });
}
