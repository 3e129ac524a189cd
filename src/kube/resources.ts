import type {
  ConfigMap,
  CoreEvent,
  CustomResourceDefinition,
  Deployment,
  Job,
  KubeObject,
  Lease,
  Node,
  Pod,
  ReplicaSet,
  Secret,
  Service,
  StatefulSet,
  Unstructured,
} from "./objects.ts";

/** A kind, with the group, version and plural that make up its REST path. */
export interface Resource<T extends KubeObject = KubeObject> {
  apiVersion: string;
  kind: string;
  plural: string;
  /** This field is never set. It only tells the compiler the type of the objects. */
  readonly type?: T;
}

export function resource<T extends KubeObject = Unstructured>(
  apiVersion: string,
  kind: string,
  plural = `${kind.toLowerCase()}s`,
): Resource<T> {
  return { apiVersion, kind, plural };
}

export const configMaps = resource<ConfigMap>("v1", "ConfigMap");
export const events = resource<CoreEvent>("v1", "Event");
export const nodes = resource<Node>("v1", "Node");
export const pods = resource<Pod>("v1", "Pod");
export const secrets = resource<Secret>("v1", "Secret");
export const serviceAccounts = resource("v1", "ServiceAccount");
export const services = resource<Service>("v1", "Service");
export const jobs = resource<Job>("batch/v1", "Job");
export const leases = resource<Lease>("coordination.k8s.io/v1", "Lease");
export const networkPolicies = resource("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies");

export const ingresses = resource("networking.k8s.io/v1", "Ingress", "ingresses");
export const claims = resource("v1", "PersistentVolumeClaim");

export const definitions = resource<CustomResourceDefinition>(
  "apiextensions.k8s.io/v1",
  "CustomResourceDefinition",
);
export const deployments = resource<Deployment>("apps/v1", "Deployment");
export const replicaSets = resource<ReplicaSet>("apps/v1", "ReplicaSet");
export const statefulSets = resource<StatefulSet>("apps/v1", "StatefulSet");
export const namespaces = resource("v1", "Namespace");

const admission = "admissionregistration.k8s.io/v1";
export const admissionPolicies = resource(
  admission,
  "ValidatingAdmissionPolicy",
  "validatingadmissionpolicies",
);
export const admissionBindings = resource(admission, "ValidatingAdmissionPolicyBinding");

export interface Address {
  /** The namespace is left out for a cluster-scoped kind, or to span all namespaces. */
  namespace?: string;
  name?: string;
  subresource?: string;
}

export function groupPath(apiVersion: string): string {
  return apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
}

export function pathOf(kind: Resource, { namespace, name, subresource }: Address): string {
  const parts = [...(namespace ? ["namespaces", namespace] : []), kind.plural, name, subresource];
  const segments = parts.flatMap((part) => (part ? [encodeURIComponent(part)] : []));
  return [groupPath(kind.apiVersion), ...segments].join("/");
}
