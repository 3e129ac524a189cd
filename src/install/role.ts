import type * as k8s from "@kubernetes/client-node";
import { type ControllerName, controllerNames } from "../controller/election/lease-name.ts";
import { execPolicyName } from "../frisbee/names.ts";
import { virtualObjects } from "../kinds/call/api/virtual-object.ts";
import type { Unstructured } from "../kube/objects.ts";
import { admissionBindings, admissionPolicies, definitions, leases, resource } from "../kube/resources.ts";
import { ourLabels } from "./ownership.ts";
import { allow, definitionName, parts, read } from "./parts.ts";

export const rbac = {
  clusterRoles: resource("rbac.authorization.k8s.io/v1", "ClusterRole"),
  clusterRoleBindings: resource("rbac.authorization.k8s.io/v1", "ClusterRoleBinding"),
  roles: resource("rbac.authorization.k8s.io/v1", "Role"),
  roleBindings: resource("rbac.authorization.k8s.io/v1", "RoleBinding"),
};

function clusterRole(name: string, rules: k8s.V1PolicyRule[], labels?: Record<string, string>): Unstructured {
  const { apiVersion, kind } = rbac.clusterRoles;
  return { apiVersion, kind, metadata: { name, labels }, rules };
}

/** What a controller reads outside any namespace, and so even when it serves only one. */
export function clusterRules(controller: ControllerName): k8s.V1PolicyRule[] {
  const guards = controller === "call" ? [admissionPolicies, admissionBindings] : [];
  return [
    {
      ...allow(definitions, ["get"]),
      resourceNames: parts[controller].kinds.map(({ resource }) => definitionName(resource)),
    },
    ...guards.map((kind) => ({ ...allow(kind, ["get"]), resourceNames: [execPolicyName] })),
  ];
}

/** For seeing who else claims what. */
export const listLeases = allow(leases, ["list"]);

/** A create cannot be limited to a name. */
export function leaseRules(name: string): k8s.V1PolicyRule[] {
  return [allow(leases, ["create"]), { ...allow(leases, ["get", "update", "patch"]), resourceNames: [name] }];
}

/** For an operator outside the cluster, and for users of `muster run` where there is none. */
export const operatorRole = clusterRole("muster-controller", [
  ...controllerNames.flatMap((name) => parts[name].rules),
  allow(leases, ["get", "list", "create", "update", "patch", "delete"]),
]);

/** What those need besides, bound for the whole cluster. */
export const readerRole = clusterRole("muster-reader", [
  ...controllerNames.flatMap(clusterRules),
  listLeases,
]);

/** Roles that Kubernetes merges into view, edit and admin. None writes a status. */
export function userRoles(controller: ControllerName): Unstructured[] {
  const { kinds } = parts[controller];
  const role = (level: string, into: string[], rules: k8s.V1PolicyRule[]): Unstructured => {
    const labels = into.map((name) => [`rbac.authorization.k8s.io/aggregate-to-${name}`, "true"] as const);
    return clusterRole(`muster-${controller}-${level}`, rules, {
      ...ourLabels,
      ...Object.fromEntries(labels),
    });
  };
  const written = kinds.map(({ resource }) => resource).filter((kind) => kind !== virtualObjects);
  const scaled = kinds.filter(({ scale }) => scale).map(({ resource }) => resource);
  return [
    role(
      "view",
      ["view", "edit", "admin"],
      [
        ...kinds.map(({ resource }) => allow(resource, read)),
        ...scaled.map((kind) => allow(kind, ["get"], "/scale")),
      ],
    ),
    role(
      "edit",
      ["edit", "admin"],
      [
        ...written.map((kind) => allow(kind, ["create", "update", "patch", "delete", "deletecollection"])),
        ...scaled.map((kind) => allow(kind, ["update", "patch"], "/scale")),
      ],
    ),
  ];
}
