import type { Secret } from "../kube/objects.ts";
import { secrets } from "../kube/resources.ts";
import { type Child, childrenOf } from "../minicluster/children/all.ts";
import { planFor } from "../minicluster/plan.ts";
import { load } from "./manifests/load.ts";
import { readSources } from "./manifests/sources.ts";
import { type Format, serializeAll } from "./serialize.ts";
import { print, tell } from "./terminal.ts";

function masked({ kind: { apiVersion, kind }, object }: Child): object {
  if (kind !== secrets.kind) return { apiVersion, kind, ...object };
  const stringData = Object.fromEntries(
    Object.keys((object as Secret).stringData ?? {}).map((key) => [key, "(masked)"]),
  );
  return { apiVersion, kind, ...object, stringData };
}

export async function render(
  paths: string[],
  flags: { namespace?: string; clusterDomain?: string; output: Format },
): Promise<void> {
  const children = load(await readSources(paths), tell, flags.namespace).flatMap(({ cluster }) => {
    if (!cluster) return [];
    const metadata = {
      ...cluster.metadata,
      namespace: cluster.metadata.namespace || flags.namespace || "default",
    };
    return childrenOf(planFor({ ...cluster, metadata }, { clusterDomain: flags.clusterDomain }));
  });
  print(serializeAll(children.map(masked), flags.output));
}
