import type { Container, StatefulSet } from "../../kube/objects.ts";
import { certificatesIn, nodeAffinityOf, type Target, type Unready } from "./target.ts";

/** The labels that the chart puts on its StatefulSet. */
export const releaseSelector = "app.kubernetes.io/managed-by=Helm,helm.sh/chart";

function serverOf({ spec }: StatefulSet): Container | undefined {
  return spec?.template.spec?.containers.find(({ name }) => name === "infinispan");
}

function secretOf({ spec }: StatefulSet, volume: string): string | undefined {
  return spec?.template.spec?.volumes?.find(({ name }) => name === volume)?.secret?.secretName;
}

/**
 * Finds a Helm release's StatefulSet by its own name, or else by the release's name. The two differ under
 * `deploy.nameOverride`.
 */
export function findRelease(candidates: StatefulSet[], name: string): StatefulSet | undefined {
  const releases = candidates.filter((set) => serverOf(set) && secretOf(set, "identities-volume"));
  return (
    releases.find(({ metadata }) => metadata.name === name) ??
    releases.find(({ metadata }) => metadata.annotations?.["meta.helm.sh/release-name"] === name)
  );
}

function whyUnstable({ metadata, spec, status }: StatefulSet): string | undefined {
  const { replicas = 1 } = spec ?? {};
  const { observedGeneration, readyReplicas = 0, updatedReplicas = 0, replicas: present } = status ?? {};
  if (metadata.deletionTimestamp) return "it is being deleted";
  if (replicas === 0) return "it is scaled to 0";
  if (readyReplicas < replicas) return `${readyReplicas} of ${replicas} pods are ready`;
  const isRolling =
    observedGeneration !== metadata.generation || updatedReplicas !== replicas || present !== replicas;
  return isRolling ? "a rollout is under way" : undefined;
}

export function releaseTarget(set: StatefulSet): Target | Unready {
  const { name, namespace, uid } = set.metadata;
  const unstable = whyUnstable(set);
  if (unstable) return { unready: `the Helm release ${name} is not stable: ${unstable}` };
  const { image = "", readinessProbe } = serverOf(set) ?? {};
  const { nodeSelector, tolerations, affinity, imagePullSecrets, securityContext } =
    set.spec?.template.spec ?? {};
  const isSecure = readinessProbe?.httpGet?.scheme === "HTTPS";
  return {
    uid,
    style: "helm",
    url: `${isSecure ? "https" : "http"}://${name}.${namespace}.svc:11222`,
    image,
    secretName: secretOf(set, "identities-volume"),
    certificates: isSecure
      ? certificatesIn(secretOf(set, "encrypt-volume"), "tls.crt", "keystore.p12")
      : undefined,
    labels: { clusterName: name },
    pod: {
      nodeSelector,
      tolerations,
      imagePullSecrets,
      affinity: nodeAffinityOf(affinity),
      securityContext: { runAsUser: securityContext?.runAsUser, runAsGroup: securityContext?.runAsGroup },
    },
  };
}
