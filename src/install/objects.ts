import { leaseNameOf } from "../controller/election/scope.ts";
import type { Unstructured } from "../kube/objects.ts";
import type { PolicyRule } from "../kube/rbac.ts";
import { deployments, type Resource, resource, serviceAccounts, services } from "../kube/resources.ts";
import { deploymentSpec, httpPort, operatorLabels, operatorName } from "./deployment.ts";
import { installLabels } from "./names.ts";
import { clusterRules, leaseRules, listLeases, namespaceRules, rbac } from "./role.ts";
import type { Installation, Part } from "./settings.ts";

const budgets = resource("policy/v1", "PodDisruptionBudget");

const kindsByPart: Record<Part, Resource[]> = {
  workload: [deployments, budgets, services],
  rights: [...Object.values(rbac), serviceAccounts],
};

/** Every kind of object that an installation consists of. */
export const installedKinds = [...kindsByPart.workload, ...kindsByPart.rights];

export function kindsOf(part: Part | undefined): Resource[] {
  return part ? kindsByPart[part] : installedKinds;
}

/** The label on each object of an installation. Its value is the namespace that the operator runs in. */
export const instanceLabel = "app.kubernetes.io/instance";

/**
 * The objects of one installation: the operator and its RBAC. They leave out the CRDs, the admission policies
 * and the user roles, which all installations share.
 */
export function operatorObjects(installation: Installation): Unstructured[] {
  const { namespace, namespaced = false, controllers, leaseNamespace = namespace, replicas } = installation;
  const labels = { ...installLabels, ...operatorLabels, [instanceLabel]: namespace };
  const object = (
    { apiVersion, kind }: Resource,
    place: { name: string; namespace?: string },
    fields: object,
  ): Unstructured => ({
    apiVersion,
    kind,
    metadata: { ...place, labels },
    ...fields,
  });
  const own = { name: operatorName, namespace };
  const grant = (within: string | undefined, rules: PolicyRule[]): Unstructured[] => {
    const [role, binding] = within
      ? [rbac.roles, rbac.roleBindings]
      : [rbac.clusterRoles, rbac.clusterRoleBindings];
    const place = { name: `${operatorName}-${namespace}`, namespace: within };
    const roleRef = { apiGroup: "rbac.authorization.k8s.io", kind: role.kind, name: place.name };
    return [
      object(role, place, { rules }),
      object(binding, place, { roleRef, subjects: [{ kind: "ServiceAccount", ...own }] }),
    ];
  };
  const controllerRules = controllers.flatMap(namespaceRules);
  return [
    object(serviceAccounts, own, {}),
    ...grant(undefined, [
      listLeases,
      ...controllers.flatMap(clusterRules),
      ...(namespaced ? [] : controllerRules),
    ]),
    ...grant(namespaced ? namespace : leaseNamespace, [
      ...leaseRules(
        leaseNameOf(
          controllers.map(({ name }) => name),
          namespaced,
        ),
      ),
      ...(namespaced ? controllerRules : []),
    ]),
    object(services, own, {
      spec: { clusterIP: "None", selector: operatorLabels, ports: [{ name: "http", port: httpPort }] },
    }),
    ...(replicas > 1
      ? [
          object(budgets, own, {
            spec: {
              maxUnavailable: 1,
              unhealthyPodEvictionPolicy: "AlwaysAllow",
              selector: { matchLabels: operatorLabels },
            },
          }),
        ]
      : []),
    object(deployments, own, { spec: deploymentSpec(installation) }),
  ].filter((each) => kindsOf(installation.part).some(({ kind }) => kind === each.kind));
}
