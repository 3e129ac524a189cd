// Counts requests by the API server's own metrics, so that every operator is counted in the same way.
import { text } from "node:stream/consumers";
import type { Client } from "../src/kube/client.ts";
import { pathOf, resource, serviceAccounts } from "../src/kube/resources.ts";

const clusterRoleBindings = resource("rbac.authorization.k8s.io/v1", "ClusterRoleBinding");
const flowSchemas = resource("flowcontrol.apiserver.k8s.io/v1", "FlowSchema");

const name = "bench";

/**
 * Creates the service account that the measured programs use, and returns its token. The API server counts requests
 * by FlowSchema, so the account gets one of its own. A second one takes its watches and Leases out of that count.
 */
export async function createCountedAccount(client: Client, namespace: string): Promise<string> {
  const metadata = { name, namespace };
  await client.create(serviceAccounts, { metadata });
  await client.create(clusterRoleBindings, {
    metadata: { name },
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "ServiceAccount", ...metadata }],
  });
  const everything = {
    verbs: ["*"],
    apiGroups: ["*"],
    resources: ["*"],
    namespaces: ["*"],
    clusterScope: true,
  };
  const createFlowSchema = (flowName: string, matchingPrecedence: number, resourceRules: object[]) =>
    client.create(flowSchemas, {
      metadata: { name: flowName },
      spec: {
        matchingPrecedence,
        priorityLevelConfiguration: { name: "workload-low" },
        rules: [{ subjects: [{ kind: "ServiceAccount", serviceAccount: metadata }], resourceRules }],
      },
    });
  await createFlowSchema(name, 500, [everything]);
  await createFlowSchema(`${name}-uncounted`, 499, [
    { ...everything, resources: ["leases"] },
    { ...everything, verbs: ["watch"] },
  ]);
  const { status } = await client.transport.json<{ status: { token: string } }>({
    method: "POST",
    path: pathOf(serviceAccounts, { ...metadata, subresource: "token" }),
    body: { spec: { expirationSeconds: 86_400 } },
  });
  return status.token;
}

async function sumOfCounters(client: Client, pattern: string): Promise<number> {
  const metrics = await text(await client.transport.open({ path: "/metrics" }));
  const counters = metrics.match(new RegExp(`^${pattern}.*`, "gm"));
  if (!counters) throw new Error(`the API server has no metric like ${pattern}`);
  return counters.reduce((sum, line) => sum + Number(line.split(" ").at(-1)), 0);
}

/** How many requests the counted account has made, not including watches and Leases. */
export function requestCount(client: Client): Promise<number> {
  return sumOfCounters(client, `apiserver_flowcontrol_dispatched_requests_total\\{flow_schema="${name}",`);
}

/**
 * How many writes anyone has made to the resources and subresources that match these patterns. The default is
 * everything that a MiniCluster's controller writes.
 */
export function writeCount(
  client: Client,
  resources = "miniclusters|jobs|configmaps|secrets|services|pods|events",
  subresource = "\\w*",
): Promise<number> {
  return sumOfCounters(
    client,
    `apiserver_request_total.*resource="(${resources})".*subresource="${subresource}",verb="(POST|PUT|PATCH|APPLY|DELETE)"`,
  );
}
