import { isOwnedBy } from "../../../../controller/ownership.ts";
import { conditionOf, containerProblem, hasCondition } from "../../../../controller/pods.ts";
import { byName, type Pod } from "../../../../kube/objects.ts";
import { pods, replicaSets, statefulSets } from "../../../../kube/resources.ts";
import { isSelected } from "../../../../schema/label-selector.ts";
import { TerminalError, WaitError } from "../../../errors.ts";
import type { CallPass } from "../context.ts";
import { containerFor, whyCannotExec } from "./container.ts";
import type { Target } from "./pods.ts";
import { livePods } from "./pods.ts";

export interface Chosen {
  targets: Target[];
  /** The pods and missing replicas that got no job because of `notReady`. */
  skipped?: string[];
}

/** A pod that is this young, and is not stuck, is waited for before any job starts, so that all start together. */
const startingMs = 30_000;
/**
 * How often missing replicas are looked for again. Scaling down a set whose replica is missing changes no pod, so no
 * watch reports it.
 */
const replicaPollMs = 10_000;

/** Names the replicas that a Deployment or a StatefulSet should have, that the selector would match, and that have no pod. */
async function missingReplicas({ client, call, compiled }: CallPass, found: Pod[]): Promise<string[]> {
  const { namespace } = call.metadata;
  const lists = [replicaSets, statefulSets].map(async (kind) =>
    (await client.list(kind, { namespace })).flatMap((set) => {
      const { metadata, spec } = set;
      if (
        metadata.deletionTimestamp ||
        !isSelected(compiled.spec.selector!, spec?.template?.metadata?.labels)
      )
        return [];
      const missing = (spec?.replicas ?? 1) - found.filter((pod) => isOwnedBy(pod, set)).length;
      return missing > 0
        ? [`${missing} missing of the ${spec?.replicas} replicas of the ${kind.kind} ${metadata.name}`]
        : [];
    }),
  );
  return (await Promise.all(lists)).flat();
}

function isStarting(pod: Pod, now: number): boolean {
  const isStuck = containerProblem(pod) ?? conditionOf(pod, "PodScheduled")?.status === "False";
  return !isStuck && now < Date.parse(pod.metadata.creationTimestamp ?? "") + startingMs;
}

/** The pods that `spec.selector` matches, by name. It throws a `WaitError` until the command can run in one of them. */
export async function selectedTargets(pass: CallPass): Promise<Chosen> {
  const { client, call, compiled, now } = pass;
  const { spec } = compiled;
  const { notReady, pick } = spec;
  const dependencies = [{ kind: pods, namespace: call.metadata.namespace, labelSelector: compiled.selector }];
  const found = (await livePods(client, dependencies[0]!)).sort(byName);
  const states = found.map((pod) => ({
    pod,
    problem: whyCannotExec(pod, containerFor(spec, pod), notReady === "Wait" || notReady === "Skip"),
  }));
  const fatal = states.find(({ problem }) => problem?.isFinal);
  if (fatal) throw new TerminalError(fatal.problem?.message);
  const usable = states.flatMap(({ pod, problem }) => (problem ? [] : [pod]));
  const unusable = states.filter(({ problem }) => problem);
  const waitFor = ([first, ...more]: typeof states, delayMs?: number): WaitError => {
    const message = first?.problem?.message ?? `waiting for a pod that matches ${compiled.selector}`;
    return new WaitError(message + (more.length > 0 ? `; and for ${more.length} more` : ""), {
      dependencies,
      delayMs,
    });
  };
  if (usable.length === 0) throw waitFor(unusable);
  if (pick === "one") return { targets: [usable.find((pod) => hasCondition(pod, "Ready")) ?? usable[0]!] };

  const missing = notReady ? await missingReplicas(pass, found) : [];
  if (notReady === "Skip")
    return {
      targets: usable,
      skipped: [...unusable.map(({ pod }) => `${pod.metadata.name} (not Ready)`), ...missing],
    };
  if (notReady === "Wait" && missing.length > 0)
    throw new WaitError(`waiting for ${missing.join(", ")}`, { dependencies, delayMs: replicaPollMs });
  const starting = unusable.filter(({ pod }) => isStarting(pod, now()));
  if (starting.length > 0 && !spec.startTimeout) throw waitFor(starting, startingMs / 3);
  return { targets: found, skipped: missing };
}
