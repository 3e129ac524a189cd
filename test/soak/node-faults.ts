import { setTimeout } from "node:timers/promises";
import { hasCondition, hasEnded } from "../../src/controller/pods.ts";
import { nodes, pods } from "../../src/kube/resources.ts";
import { podConditions } from "../../src/minicluster/api/names.ts";
import { cutOffNode, nodeLost, startNode, stopNode } from "../support/nodes.ts";
import { client } from "../support/site.ts";
import { until } from "../support/until.ts";
import { livePods } from "./live-work.ts";
import { fragile, miniCluster, release } from "./minicluster.ts";
import { holdsWithin, nameOf, podsOfWork } from "./promises.ts";
import { retrying } from "./retry.ts";
import { noteNodeOutage } from "./workspaces.ts";

const fragileNodes = ["node-1", "node-2", "node-3"];

/** Leaves one node for the Calls' targets and for Infinispan, which the soak does not lose. */
export async function taintFragileNodes() {
  for (const name of fragileNodes) await client.patch(nodes, { name }, { spec: { taints: [fragile] } });
}

/** Each pod of a MiniCluster on this node that may still run, with its work. One that was given up may be stopping. */
async function podsOn({ site, works }, node) {
  return (await site.list(pods, podsOfWork))
    .filter(
      (pod) => pod.spec.nodeName === node && (!hasEnded(pod) || hasCondition(pod, podConditions.released)),
    )
    .map((pod) => ({ pod, work: works.findLast(({ name }) => name === pod.metadata.labels["job-name"]) }));
}

/** Status has to name the node, for as long as the work waits for a pod that was ready there. */
async function checkNamed({ site, broken }, { pod, work }) {
  const { nodeName } = pod.spec;
  const isNamed = await holdsWithin(120, async () => {
    const { completionTime, message } = await site.status(work.name);
    const now = await site.get(pods, pod.metadata.name);
    return work.isDeleted || completionTime || message?.includes(nodeName) || !now || hasEnded(now);
  });
  if (!isNamed) broken.push(`${nameOf(work)}: no silent wait: status does not name ${nodeName}`);
}

/** Loses a node under running work, until Muster has noticed and for up to 20 seconds more. */
async function loseNode(round, lose) {
  const { site, random } = round;
  const work = await round.addWork(miniCluster, { isHeld: true });
  const node = await until(async () => {
    const ready = (await livePods(site, work)).filter((pod) => hasCondition(pod, "Ready"));
    return random.pick(ready.map(({ spec }) => spec.nodeName).filter((name) => fragileNodes.includes(name)));
  }, 240);
  const before = await podsOn(round, node);
  const lostAt = Date.now();
  await lose(node, { wait: false });
  const during = await podsOn(round, node);
  await retrying(() => nodeLost(node));
  // The scheduler goes on sending pods to the node until it has the taint. The first sight of each pod counts.
  const struck = new Map(
    [...(await podsOn(round, node)), ...during, ...before].map((each) => [each.pod.metadata.uid, each]),
  );
  for (const { pod, work } of struck.values()) {
    if (!hasEnded(pod)) work.losses.push(`${pod.metadata.name} was on ${node} at ${lose.name}`);
    if (lose === stopNode) work.stoppedNodes.push(node);
    else work.wasCutOff = true;
  }
  await Promise.all(
    during.filter(({ pod }) => hasCondition(pod, "Ready")).map((each) => checkNamed(round, each)),
  );
  await setTimeout(random.below(20_000));
  await startNode(node);
  await noteNodeOutage(round, node, lostAt);
  release(site, work);
}

export const nodeFaults = {
  "cut a node's power": (round) => loseNode(round, stopNode),
  "cut a node off": (round) => loseNode(round, cutOffNode),
};
