import { kinds } from "../kinds/index.ts";
import type { Kind } from "../kinds/kind.ts";
import type { Unstructured } from "../kube/objects.ts";
import type { PolicyRule } from "../kube/rbac.ts";
import { allow, readVerbs } from "../kube/rbac.ts";
import { admissionBindings, admissionPolicies, definitions, leases, resource } from "../kube/resources.ts";
import { apisOf, definitionName } from "./crd-names.ts";
import { installLabels } from "./labels.ts";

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

/** What a controller reads outside any namespace, and so even when it serves only one. */
export function clusterRules(kind: Kind): PolicyRule[] {
  const policyNames = kind.admission.map(({ name }) => name);
  const admissionResources = policyNames.length > 0 ? [admissionPolicies, admissionBindings] : [];
  return [
    {
      ...allow(definitions, ["get"]),
      resourceNames: apisOf(kind).map(({ resource }) => definitionName(resource)),
    },
    ...admissionResources.map((admissionResource) => ({
      ...allow(admissionResource, ["get"]),
      resourceNames: policyNames,
    })),
  ];
}

/** For seeing who else claims what. */
export const listLeases = allow(leases, ["list"]);

/** A create cannot be limited to a name. */
export function leaseRules(name: string): PolicyRule[] {
  return [allow(leases, ["create"]), { ...allow(leases, ["get", "update", "patch"]), resourceNames: [name] }];
}

/** For an operator outside the cluster, and for users of `muster run` where there is none. */
export const operatorRole = clusterRole("muster-controller", [
  ...kinds.flatMap(({ rights }) => rights),
  allow(leases, ["get", "list", "create", "update", "patch", "delete"]),
]);

/** What those need besides, bound for the whole cluster. */
export const readerRole = clusterRole("muster-reader", [...kinds.flatMap(clusterRules), listLeases]);

/** Roles that Kubernetes merges into view, edit and admin. None writes a status. */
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
