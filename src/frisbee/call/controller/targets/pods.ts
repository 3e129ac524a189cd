import { type Dependency, dependencyOn } from "../../../../controller/dependency-watch.ts";
import { controllerOf } from "../../../../controller/ownership.ts";
import { conditionOf, hasEnded } from "../../../../controller/pods.ts";
import type { Client } from "../../../../kube/client.ts";
import type { KubeObject, Pod } from "../../../../kube/objects.ts";
import { pods } from "../../../../kube/resources.ts";
import { miniClusters } from "../../../../minicluster/api/minicluster.ts";
import { annotations, labels } from "../../../../minicluster/api/names.ts";
import { isFinal } from "../../../../minicluster/api/status.ts";
import { TerminalError, WaitError } from "../../../errors.ts";
import type { Callable } from "../../../lifecycle.ts";
import type { CompiledCall } from "../../api/compile.ts";
import { maximumJobs } from "../../api/names.ts";
import type { CallSpec } from "../../api/spec.ts";
import { containerFor, whyCannotExec } from "./container.ts";

/** What one job runs in: a pod, or a Frisbee Service, whose pod has the same name. */
export interface Target extends KubeObject {
  /** The index of the entry in `spec.services` that this target came from. */
  entry?: number;
  callable?: Callable;
}

/**
 * Lists the selected pods that have not ended and are not being deleted. It throws as soon as there are too
 * many for a Call.
 */
export async function livePods(client: Client, selection: Dependency): Promise<Pod[]> {
  const found: Pod[] = [];
  for await (const { items } of client.pages(pods, selection)) {
    found.push(...items.filter((pod) => !pod.metadata.deletionTimestamp && !hasEnded(pod)));
    if (found.length > maximumJobs)
      throw new TerminalError(`over ${maximumJobs} pods match, which is a Call's limit`);
  }
  return found;
}

function requireRunning(spec: CallSpec, found: Pod[], dependencies: Dependency[]): Target[] {
  const problems = found.flatMap((pod) => whyCannotExec(pod, containerFor(spec, pod)) ?? []);
  const fatal = problems.find(({ isFinal }) => isFinal);
  if (fatal) throw new TerminalError(fatal.message);
  const [first, ...more] = problems;
  if (first)
    throw new WaitError(first.message + (more.length > 0 ? `; and for ${more.length} more` : ""), {
      dependencies,
    });
  return found;
}

/** The pods of `spec.miniCluster`, by rank. It throws a `WaitError` until they have joined the cluster. */
export async function rankTargets(
  client: Client,
  namespace: string,
  { spec }: CompiledCall,
): Promise<Target[]> {
  const { name = "", ranks } = spec.miniCluster ?? {};
  const leadOnly = ranks === "lead" ? `,${annotations.completionIndex}=0` : "";
  const members = { kind: pods, namespace, labelSelector: `${labels.cluster}=${name}${leadOnly}` };
  const dependencies = [dependencyOn(miniClusters, namespace, name)];
  const cluster = await client.get(miniClusters, { namespace, name });
  if (!cluster || cluster.metadata.deletionTimestamp)
    throw new WaitError(`waiting for the MiniCluster ${name} to exist`, { dependencies });
  const { phase, message = "no operator has seen it", jobUID, size } = cluster.status ?? {};
  if (isFinal(phase)) throw new TerminalError(`the MiniCluster ${name} has ended, as ${phase}: ${message}`);
  if (phase !== "Running")
    throw new WaitError(`waiting for the MiniCluster ${name}: ${message}`, { dependencies });
  dependencies.push(members);
  const joined = (await livePods(client, members)).filter(
    (pod) => controllerOf(pod)?.uid === jobUID && conditionOf(pod, "Ready")?.status === "True",
  );
  const wanted = leadOnly ? 1 : (size ?? 1);
  if (joined.length < wanted)
    throw new WaitError(
      `waiting for the MiniCluster ${name}: ${joined.length} of ${wanted} ranks have joined`,
      {
        dependencies,
      },
    );
  const rank = ({ metadata }: Pod): number => Number(metadata.annotations?.[annotations.completionIndex]);
  return requireRunning(
    spec,
    joined.sort((a, b) => rank(a) - rank(b)),
    dependencies,
  );
}
