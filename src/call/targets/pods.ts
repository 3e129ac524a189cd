import type { CallSpec } from "../../api/frisbee/call-spec.ts";
import { maximumJobs } from "../../api/frisbee/names.ts";
import { miniClusters } from "../../api/minicluster/kind.ts";
import { annotations, labels } from "../../api/minicluster/names.ts";
import { isFinal } from "../../api/minicluster/status.ts";
import type { Client } from "../../kube/client.ts";
import type { Pod } from "../../kube/objects.ts";
import { pods } from "../../kube/resources.ts";
import { type Interest, interestIn } from "../../runtime/lookout.ts";
import { controllerOf } from "../../runtime/ownership.ts";
import { conditionOf, hasEnded } from "../../runtime/pods.ts";
import { Refusal, Wait } from "../halts.ts";
import type { Program } from "../program.ts";
import { containerFor, hindrance } from "./container.ts";
import { byName, type Target } from "./target.ts";

/** The pods that have a future. It stops reading soon after there are too many for a Call. */
async function livePods(client: Client, selection: Interest): Promise<Pod[]> {
  const found: Pod[] = [];
  for await (const { items } of client.pages(pods, selection)) {
    found.push(...items.filter((pod) => !pod.metadata.deletionTimestamp && !hasEnded(pod)));
    if (found.length > maximumJobs)
      throw new Refusal(`over ${maximumJobs} pods match, which is a Call's limit`);
  }
  return found;
}

function onceRunning(spec: CallSpec, found: Pod[], interests: Interest[]): Target[] {
  const hindrances = found.flatMap((pod) => hindrance(pod, containerFor(spec, pod)) ?? []);
  const fatal = hindrances.find(({ isFinal }) => isFinal);
  if (fatal) throw new Refusal(fatal.message);
  const [first, ...more] = hindrances;
  if (first)
    throw new Wait(first.message + (more.length > 0 ? `; and for ${more.length} more` : ""), { interests });
  return found;
}

export async function selectedTargets(
  client: Client,
  namespace: string,
  program: Program,
): Promise<Target[]> {
  const interest = { kind: pods, namespace, labelSelector: program.selector };
  const found = await livePods(client, interest);
  if (found.length === 0)
    throw new Wait(`waiting for a pod that matches ${program.selector}`, { interests: [interest] });
  return onceRunning(program.spec, found.sort(byName), [interest]);
}

export async function rankTargets(client: Client, namespace: string, { spec }: Program): Promise<Target[]> {
  const { name = "", ranks } = spec.miniCluster ?? {};
  const leadOnly = ranks === "lead" ? `,${annotations.completionIndex}=0` : "";
  const members = { kind: pods, namespace, labelSelector: `${labels.cluster}=${name}${leadOnly}` };
  const interests = [interestIn(miniClusters, namespace, name)];
  const cluster = await client.get(miniClusters, { namespace, name });
  if (!cluster || cluster.metadata.deletionTimestamp)
    throw new Wait(`waiting for the MiniCluster ${name} to exist`, { interests });
  const { phase, message = "no operator has seen it", jobUID, size } = cluster.status ?? {};
  if (isFinal(phase)) throw new Refusal(`the MiniCluster ${name} has ended, as ${phase}: ${message}`);
  if (phase !== "Running") throw new Wait(`waiting for the MiniCluster ${name}: ${message}`, { interests });
  interests.push(members);
  const joined = (await livePods(client, members)).filter(
    (pod) => controllerOf(pod)?.uid === jobUID && conditionOf(pod, "Ready")?.status === "True",
  );
  const wanted = leadOnly ? 1 : (size ?? 1);
  if (joined.length < wanted)
    throw new Wait(`waiting for the MiniCluster ${name}: ${joined.length} of ${wanted} ranks have joined`, {
      interests,
    });
  const rank = ({ metadata }: Pod): number => Number(metadata.annotations?.[annotations.completionIndex]);
  return onceRunning(
    spec,
    joined.sort((a, b) => rank(a) - rank(b)),
    interests,
  );
}
