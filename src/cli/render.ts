import { type MiniCluster, miniClusters } from "../kinds/minicluster/api/minicluster.ts";
import { type Child, childrenOf } from "../kinds/minicluster/controller/children/all.ts";
import { planFor } from "../kinds/minicluster/controller/plan.ts";
import { frisbeeServices, type ServiceSpec } from "../kinds/service/api/service.ts";
import { childrenOf as serviceChildrenOf } from "../kinds/service/controller/children.ts";
import type { Secret } from "../kube/objects.ts";
import { pods, secrets, services } from "../kube/resources.ts";
import { type Loaded, load } from "../manifests/load.ts";
import { readSources } from "../manifests/sources.ts";
import { type Format, serializeAll } from "../terminal/serialize.ts";
import { print, printStderr } from "../terminal/terminal.ts";

interface Flags {
  namespace?: string;
  clusterDomain?: string;
  output: Format;
}

function masked({ kind: { apiVersion, kind }, object }: Child): object {
  if (kind !== secrets.kind) return { apiVersion, kind, ...object };
  const stringData = Object.fromEntries(
    Object.keys((object as Secret).stringData ?? {}).map((key) => [key, "(masked)"]),
  );
  return { apiVersion, kind, ...object, stringData };
}

/** `undefined` for a kind whose children depend on what is in the cluster. */
export function childrenFor(
  { ours }: Loaded,
  { namespace, clusterDomain }: Omit<Flags, "output">,
): Child[] | undefined {
  if (!ours) return [];
  const { resource, parsed } = ours;
  const object = {
    ...parsed,
    metadata: { ...parsed.metadata, namespace: parsed.metadata.namespace || namespace || "default" },
  };
  if (resource === miniClusters) return childrenOf(planFor(object as MiniCluster, { clusterDomain }));
  if (resource === frisbeeServices) {
    const { address, pod } = serviceChildrenOf(object, object.spec as ServiceSpec);
    return [
      { kind: services, object: address },
      { kind: pods, object: pod },
    ];
  }
  return undefined;
}

export async function render(paths: string[], flags: Flags): Promise<void> {
  const children = load(await readSources(paths), printStderr, flags.namespace).flatMap((loaded) => {
    const found = childrenFor(loaded, flags);
    if (!found)
      printStderr(
        `${loaded.place}: passed over a ${loaded.object.kind}, whose children depend on what is in the cluster`,
      );
    return found ?? [];
  });
  print(serializeAll(children.map(masked), flags.output));
}
