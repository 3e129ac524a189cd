import type { Kind } from "../kind.ts";
import { kinds } from "../kinds.ts";
import type { Unstructured } from "../kube/objects.ts";
import type { PolicyRule } from "../kube/rbac.ts";
import { allow, readVerbs } from "../kube/rbac.ts";
import { admissionBindings, admissionPolicies, definitions, leases, resource } from "../kube/resources.ts";
import { apisOf, definitionName, installLabels } from "./names.ts";

export const rbac = {
  clusterRoles: resource("rbac.authorization.k8s.io/v1", "ClusterRole"),
  clusterRoleBindings: resource("rbac.authorization.k8s.io/v1", "ClusterRoleBinding"),
  roles: resource("rbac.authorization.k8s.io/v1", "Role"),
  roleBindings: resource("rbac.authorization.k8s.io/v1", "RoleBinding"),
};

function clusterRole(name: string, rules: PolicyRule[], labels?: Record<string, string>): Unstructured {
  const { apiVersion, kind } = rbac.clusterRoles;
  return { apiVersion, kind, metadata: { name, labels }, rules };
}

/**
 * The rules for all that a controller does in the namespaces that it serves. Some clusters, such as OpenShift, ask for
 * the right to an owner's finalizers before they let a child block that owner's deletion.
 */
export function namespaceRules({ rights, api, loadController }: Kind): PolicyRule[] {
  return loadController ? [...rights, allow(api.resource, ["update"], "/finalizers")] : rights;
}

/**
 * The rules for the cluster-scoped objects that a controller reads. It needs them even when it serves only
 * one namespace.
 */
export function clusterRules(kind: Kind): PolicyRule[] {
  const policyNames = kind.admission.map(({ name }) => name);
  const admissionResources = policyNames.length > 0 ? [admissionPolicies, admissionBindings] : [];
  return [
    {
      ...allow(definitions, ["get"]),
      resourceNames: [
        ...apisOf(kind).map(({ resource }) => definitionName(resource)),
        ...(kind.readsCrds ?? []),
      ],
    },
    ...admissionResources.map((admissionResource) => ({
      ...allow(admissionResource, ["get"]),
      resourceNames: policyNames,
    })),
  ];
}

/** The rule that lets a process list Leases, to see which objects other processes handle. */
export const listLeases = allow(leases, ["list"]);

/**
 * The rules for holding one Lease. RBAC cannot limit `create` to a name, so that verb has a rule of its own.
 */
export function leaseRules(name: string): PolicyRule[] {
  return [allow(leases, ["create"]), { ...allow(leases, ["get", "update", "patch"]), resourceNames: [name] }];
}

/**
 * The role for an operator that runs outside the cluster, and for users of `muster run` in a cluster without
 * an operator.
 */
export const operatorRole = clusterRole("muster-controller", [
  ...kinds.flatMap(namespaceRules),
  allow(leases, ["get", "list", "create", "update", "patch", "delete"]),
]);

/**
 * The cluster-wide reads that holders of `operatorRole` also need. It must be bound with a
 * ClusterRoleBinding.
 */
export const readerRole = clusterRole("muster-reader", [...kinds.flatMap(clusterRules), listLeases]);

/**
 * The ClusterRoles for users of a kind, which Kubernetes aggregates into view, edit and admin. None allows
 * writing status.
 */
export function userRoles(kind: Kind): Unstructured[] {
  const apis = apisOf(kind);
  const role = (level: string, into: string[], rules: PolicyRule[]): Unstructured => {
    const labels = into.map((name) => [`rbac.authorization.k8s.io/aggregate-to-${name}`, "true"] as const);
    return clusterRole(`muster-${kind.name}-${level}`, rules, {
      ...installLabels,
      ...Object.fromEntries(labels),
    });
  };

  const scaled = apis.filter(({ scale }) => scale).map(({ resource }) => resource);
  return [
    role(
      "view",
      ["view", "edit", "admin"],
      [
        ...apis.map(({ resource }) => allow(resource, readVerbs)),
        ...scaled.map((resource) => allow(resource, ["get"], "/scale")),
      ],
    ),
    role(
      "edit",
      ["edit", "admin"],
      [
        allow(kind.api.resource, ["create", "update", "patch", "delete", "deletecollection"]),
        ...scaled.map((resource) => allow(resource, ["update", "patch"], "/scale")),
      ],
    ),
  ];
}
