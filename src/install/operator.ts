import { scopeLabel } from "../controller/election/scope.ts";
import { describeEnd, describeWait } from "../controller/pods.ts";
import { pause } from "../kube/backoff.ts";
import type { Client } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import { type Deployment, type KubeObject, keyOf, type Pod, type Unstructured } from "../kube/objects.ts";
import type { PolicyRule } from "../kube/rbac.ts";
import { deployments, leases, namespaces, pods, type Resource } from "../kube/resources.ts";
import { InstallError } from "../terminal/errors.ts";
import { operatorLabels, operatorName } from "./deployment.ts";
import { managedBy } from "./names.ts";
import { installedKinds, instanceLabel, kindsOf, operatorObjects } from "./objects.ts";
import { rbac } from "./role.ts";
import type { Installation, Part } from "./settings.ts";

type Report = (object: KubeObject, what: "installed" | "deleted") => void;

const operatorSelector = Object.entries(operatorLabels).flat().join("=");

function operatorPods(client: Client, namespace: string): Promise<Pod[]> {
  return client.list(pods, { namespace, labelSelector: operatorSelector });
}

function rightsIn(role: Unstructured | undefined): string[] {
  return ((role?.rules ?? []) as PolicyRule[]).flatMap(({ verbs, resources, resourceNames = [] }) =>
    verbs.map((verb) => [verb, resources, ...resourceNames].join(" ")),
  );
}

async function listInstalled(client: Client, kind: Resource, namespace: string): Promise<KubeObject[]> {
  const found = await client.list(kind, {
    namespace: kindsOf("workload").includes(kind) ? namespace : undefined,
    labelSelector: `${operatorSelector},${managedBy}=muster,${instanceLabel}=${namespace}`,
  });
  return found.map((object) => ({ ...object, kind: kind.kind }));
}

/**
 * Throws if Helm installed the operator in this namespace, because Helm and this CLI would undo each other's
 * changes.
 */
export async function checkNotManagedByHelm(client: Client, namespace: string): Promise<void> {
  const found = await client.get(deployments, { namespace, name: operatorName });
  if (found?.metadata.labels?.[managedBy] === "Helm")
    throw new InstallError(`Helm installed the operator in ${namespace}; change or remove it with helm`);
}

/** Throws unless the namespace has the rights that this installation needs, which only an administrator can give. */
async function checkPrepared(client: Client, installation: Installation): Promise<void> {
  const { namespace } = installation;
  const wanted = operatorObjects({ ...installation, part: "rights" }).find(
    ({ kind }) => kind === rbac.roles.kind,
  )!;
  const found = await client.get(rbac.roles, wanted.metadata);
  const granted = new Set(rightsIn(found));
  const missing = rightsIn(wanted).find((right) => !granted.has(right));
  if (!missing) return;
  const cause = found
    ? `the operator's role lacks the right to ${missing}`
    : "the operator has no role there";
  throw new InstallError(
    `${namespace} is not prepared: ${cause}; have the cluster's administrator run \`muster install --prepare -n ${namespace}\`, with this version and the same --controllers`,
  );
}

/** Applies the operator's objects, and deletes those of an earlier installation that it no longer has. */
export async function installOperator(
  client: Client,
  installation: Installation,
  report: Report,
): Promise<void> {
  const { namespace, part } = installation;
  if (part === "workload") await checkPrepared(client, installation);
  else if (!(await client.get(namespaces, { name: namespace })))
    await client.create(namespaces, { metadata: { name: namespace } });
  const wanted = operatorObjects(installation);
  const ofKind = ({ kind }: Resource): KubeObject[] => wanted.filter((object) => object.kind === kind);
  // The objects are applied in their order, which puts a role before its binding, and the Deployment last.
  for (const object of wanted) {
    const kind = installedKinds.find((each) => each.kind === object.kind) as Resource;
    report(await client.apply(kind, object), "installed");
  }
  for (const kind of kindsOf(part)) {
    const kept = ofKind(kind).map(keyOf);
    for (const object of (await listInstalled(client, kind, namespace)).filter(
      (each) => !kept.includes(keyOf(each)),
    )) {
      await client.delete(kind, object);
      report(object, "deleted");
    }
  }
}

function describeRolloutWait(deployment: Deployment | undefined, running: Pod[]): string {
  const refusal = deployment?.status?.conditions?.find(({ type }) => type === "ReplicaFailure")?.message;
  const pod = running.find(({ status }) => !status?.containerStatuses?.[0]?.ready);
  const [container] = pod?.status?.containerStatuses ?? [];
  if (container?.lastState?.terminated) return describeEnd({ ...container, state: container.lastState });
  return (
    refusal ?? (pod && !container?.state?.running ? describeWait(pod) : "waiting for its pods to be ready")
  );
}

/**
 * Waits until every replica is updated and ready, and reports each new reason for the wait. It throws after
 * `seconds`.
 */
export async function waitForRollout(
  client: Client,
  namespace: string,
  seconds: number,
  onProgress: (message: string) => void,
): Promise<void> {
  let lastMessage = "";
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await pause(500)) {
    const deployment = await client.get(deployments, { namespace, name: operatorName });
    const { observedGeneration, replicas, updatedReplicas, readyReplicas } = deployment?.status ?? {};
    const isRolledOut = [replicas, updatedReplicas, readyReplicas].every(
      (count) => count === deployment?.spec?.replicas,
    );
    if (deployment && isRolledOut && observedGeneration === deployment.metadata.generation) return;
    const message = describeRolloutWait(deployment, await operatorPods(client, namespace));
    if (message !== lastMessage) onProgress((lastMessage = message));
  }
  throw new InstallError(`the operator is installed, but not ready after ${seconds} s: ${lastMessage}`);
}

/** Removes the operator, and keeps the CRDs, their policy, the users' roles and every user's object. */
export async function uninstallOperator(
  client: Client,
  { namespace, part }: { namespace: string; part?: Part },
  report: Report,
): Promise<void> {
  await checkNotManagedByHelm(client, namespace);
  const holders = (await operatorPods(client, namespace)).map(({ metadata }) => `${metadata.name}_`);
  const all = await client.list(leases, { namespace: part && namespace, labelSelector: scopeLabel });
  const own = all.filter(({ spec }) => holders.some((name) => spec?.holderIdentity?.startsWith(name)));
  for (const kind of kindsOf(part)) {
    for (const object of await listInstalled(client, kind, namespace)) {
      await client.delete(kind, object);
      report(object, "deleted");
    }
    // The operator's pods need their permissions to shut down cleanly, so the roles stay until the pods have
    // gone.
    for (
      const deadline = Date.now() + 60_000;
      kind === deployments && Date.now() < deadline;
      await pause(250)
    )
      if ((await operatorPods(client, namespace)).length === 0) break;
  }
  for (const { metadata } of own) {
    const lease = await client.get(leases, metadata).catch(ignoring(403));
    if (lease && !lease.spec?.holderIdentity) await client.delete(leases, lease);
  }
}
