import { userRoles } from "../../src/install/role.ts";
import { kinds } from "../../src/kinds.ts";
import { namespaces, resource } from "../../src/kube/resources.ts";
import { client, rbac } from "./site.ts";
import { until } from "./until.ts";

const quotas = resource("v1", "ResourceQuota");

/** Gives a site a quota and the restricted Pod Security level. Resolves with the kubeconfig of a user with the role `edit`. */
export async function guardNamespace(site, cpu = "1") {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  await client.patch(namespaces, { name: site.namespace }, { metadata: { labels } });
  const hard = {
    "requests.cpu": cpu,
    "limits.cpu": cpu,
    "requests.memory": "8Gi",
    "limits.memory": "8Gi",
    pods: "12",
  };
  await site.add(quotas, "team", { spec: { hard } });
  await until(async () => (await site.get(quotas, "team")).status.hard);
  // A sandbox has only the CRDs. `muster install` also adds these roles, which Kubernetes then gathers into `edit`.
  for (const role of kinds.flatMap(userRoles)) await client.apply(rbac("ClusterRole"), role);
  const kubeconfig = await site.user("researcher", "edit");
  const may = async (...request) =>
    (await site.kubectl("auth", "can-i", ...request, "--kubeconfig", kubeconfig)).code === 0;
  await until(async () => (await may("create", "miniclusters")) && may("list", "miniclusters"));
  return kubeconfig;
}
