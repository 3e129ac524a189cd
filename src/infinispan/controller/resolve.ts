import { type Dependency, dependencyOn } from "../../controller/dependency-watch.ts";
import type { Client } from "../../kube/client.ts";
import { configMaps, statefulSets } from "../../kube/resources.ts";
import type { Batch } from "../api/batch.ts";
import { infinispans } from "../api/clusters.ts";
import { scriptKey } from "../api/names.ts";
import { findRelease, releaseSelector, releaseTarget } from "./helm.ts";
import { infinispanTarget } from "./infinispan.ts";
import { certificatesIn, type Target, type Unready } from "./target.ts";

export type Resolution = Target | (Unready & { dependencies: Dependency[] });

/**
 * Copies the image pull secrets from the cluster's StatefulSet. The `Infinispan` resource has no field for
 * them, but its pods may have been given some.
 */
async function withPullSecrets(
  client: Client,
  namespace: string | undefined,
  name: string,
  target: Target,
): Promise<Target> {
  const set = await client.get(statefulSets, { namespace, name });
  return { ...target, pod: { ...target.pod, imagePullSecrets: set?.spec?.template.spec?.imagePullSecrets } };
}

async function findCluster(client: Client, namespace: string | undefined, name: string): Promise<Resolution> {
  const infinispanDependency = dependencyOn(infinispans, namespace, name);
  // This also gives `undefined` if the Infinispan CRD is not installed.
  const cluster = await client.get(infinispans, { namespace, name });
  if (cluster) {
    const target = infinispanTarget(cluster);
    return "unready" in target
      ? { ...target, dependencies: [infinispanDependency] }
      : withPullSecrets(client, namespace, name, target);
  }
  const releases = { kind: statefulSets, namespace, labelSelector: releaseSelector };
  const release = findRelease(await client.list(statefulSets, releases), name);
  const target = release
    ? releaseTarget(release)
    : { unready: `there is no Infinispan and no Helm release named ${name}` };
  return "unready" in target ? { ...target, dependencies: [infinispanDependency, releases] } : target;
}

/**
 * Finds the server that a Batch connects to, or says which dependency is not ready. It does not check
 * Secrets, since only the Batch's pod may read them.
 */
export async function resolve(client: Client, { metadata: { namespace }, spec }: Batch): Promise<Resolution> {
  const { configMap, cluster = "", server } = spec;
  if (configMap) {
    const found = await client.get(configMaps, { namespace, name: configMap });
    const lack = found ? `has no key ${scriptKey}` : "does not exist";
    if (!(scriptKey in { ...found?.data, ...found?.binaryData }))
      return {
        unready: `the ConfigMap ${configMap} ${lack}`,
        dependencies: [dependencyOn(configMaps, namespace, configMap)],
      };
  }
  if (!server) return findCluster(client, namespace, cluster);
  return { style: "server", ...server, certificates: certificatesIn(server.secretName, "ca.crt") };
}
