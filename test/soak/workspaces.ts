/**
 * The workspaces of the soak's MiniClusters, and their outages. An outage is a time in which a fault keeps a workspace
 * from taking files. A workspace that is down for any other reason has none, so what it misses then is not excused.
 */
import { setTimeout } from "node:timers/promises";
import { claims, pods, resource } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { objectNameOf, temporaryNameOf, workspaceLabel } from "../../src/workspace/api/names.ts";

const endpointSlices = resource("discovery.k8s.io/v1", "EndpointSlice");

/** How long the nodes may take to route a Service to its new pod, and the kubelets to pass an address on. */
const spreadMs = 5000;

/** The workspace that several MiniClusters of a round share. No job starts before it has been up. */
export function lastingWorkspace() {
  return { name: "lasting", outages: [] };
}

/** The work may start before its temporary workspace is up, so that workspace begins with an outage. */
export function temporaryWorkspace() {
  return { outages: [{ from: 0, to: Infinity }] };
}

export function workspaceNameOf(work) {
  return work.workspace.name ?? temporaryNameOf(work);
}

/** The fields of a MiniCluster's spec that give it its workspace. */
export function workspaceFields({ id, workspace }) {
  if (!workspace) return {};
  return { workspace: workspace.name, transfer: { download: [`runs/${id}/*`], checkpointSeconds: 2 } };
}

/** Stands for one run of a workspace's server. The kubelet starts a container that was killed again in the same pod. */
function serverOf({ metadata, status }) {
  return `${metadata.uid}/${status.containerStatuses?.[0].restartCount}`;
}

/** The pods that the workspaces' Services lead to, by the name of each workspace. */
export async function servingPods(site) {
  const [all, slices] = await Promise.all([
    site.list(pods, workspaceLabel),
    site.list(endpointSlices, workspaceLabel),
  ]);
  const routed = slices
    .flatMap(({ endpoints }) => endpoints ?? [])
    .flatMap(({ conditions, targetRef }) => (conditions.ready ? targetRef.uid : []));
  const isServing = ({ metadata, status }) =>
    routed.includes(metadata.uid) && !metadata.deletionTimestamp && status.containerStatuses?.[0].ready;
  return new Map(all.filter(isServing).map((pod) => [pod.metadata.labels[workspaceLabel], pod]));
}

/** Notes that a fault strikes this pod now. The outage lasts until another server has taken its place. */
export function beginOutage({ workspace }, pod) {
  const outage = { from: Date.now(), to: Infinity, struck: serverOf(pod) };
  workspace.outages.push(outage);
  return outage;
}

/** Notes, once a node is back, that it was lost since `from` with the workspaces whose volumes it has. */
export async function noteNodeOutage({ site, works }, node, from) {
  const tied = (await site.list(claims, workspaceLabel))
    .filter(({ metadata }) => metadata.annotations?.["volume.kubernetes.io/selected-node"] === node)
    .map(({ metadata }) => metadata.name);
  const users = works.filter(({ workspace }) => workspace);
  for (const { nodeOutages } of users) nodeOutages.push({ node, from, to: Date.now() + spreadMs });
  const struck = users.filter((work) => tied.includes(objectNameOf(workspaceNameOf(work))));
  for (const { outages } of new Set(struck.map(({ workspace }) => workspace)))
    outages.push({ from, to: Infinity });
}

/** Until `signal` aborts, ends each outage once its workspace serves again, and the operator has told the pods of it. */
export async function watchOutages({ site, works }, signal) {
  const openOutages = ({ workspace }) => workspace?.outages.filter(({ to }) => to === Infinity) ?? [];
  for (; !signal.aborted; await setTimeout(500)) {
    const open = works.flatMap((work) => openOutages(work).map((outage) => ({ work, outage })));
    if (open.length === 0) continue;
    const [serving, clusters] = await Promise.all([servingPods(site), site.list(miniClusters)]);
    for (const { work, outage } of open) {
      const pod = serving.get(workspaceNameOf(work));
      const isKnown = clusters.some(({ status }) => status?.workspace === workspaceNameOf(work));
      if (pod && isKnown && serverOf(pod) !== outage.struck) outage.to = Date.now() + spreadMs;
    }
  }
}

export function isInOutage({ workspace }) {
  return workspace.outages.some(({ to }) => to > Date.now());
}

/** Whether a fault kept the pods on a node from the work's workspace at any moment between these times. */
export function wasOutOfReach({ workspace, nodeOutages }, node, from, to) {
  return [...workspace.outages, ...nodeOutages.filter((outage) => outage.node === node)].some(
    (outage) => outage.from <= to && outage.to >= from,
  );
}
