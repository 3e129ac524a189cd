import { type Dependency, dependencyOn } from "../../controller/dependency-watch.ts";
import type { Managed } from "../../controller/reconciler.ts";
import { keyOf } from "../../kube/objects.ts";
import { someOf } from "../../terminal/names.ts";
import { runResources } from "../../workspace/api/names.ts";
import { addressOfPredecessor, type Predecessor } from "../api/after.ts";
import { awaitedBy, type MiniCluster, type StoredMiniCluster } from "../api/minicluster.ts";
import type { Context, ControllerContext } from "./context.ts";
import { failed, type PhaseAndReason } from "./status/phase.ts";

/** Holds a MiniCluster back until the work in its `after` has ended. */

export interface AfterWait {
  /** It is unset once the MiniCluster may start. */
  phaseAndReason?: PhaseAndReason;
  /** The predecessors that have ended as they must. Status keeps them, since they may be deleted before the others end. */
  after: string[];
  dependencies?: Dependency[];
  requeueAt?: number;
}

/** Manifests that are applied together arrive in any order, so a predecessor with no UID has this long to appear. */
const appearMs = 60_000;

function clusterNamed(
  { caches }: ControllerContext,
  namespace: string | undefined,
  { kind, name }: Predecessor,
): StoredMiniCluster | undefined {
  return kind === "Scenario" ? undefined : caches.clusters.get(keyOf({ metadata: { namespace, name } }));
}

/** Whether some MiniCluster has yet to learn how this one ended, so that it must not be deleted yet. */
export function isAwaited({ caches }: ControllerContext, { metadata }: StoredMiniCluster): boolean {
  return [...caches.clusters.all()].some(
    (other) =>
      other.metadata.namespace === metadata.namespace &&
      !other.metadata.deletionTimestamp &&
      awaitedBy(other).some(({ kind, name }) => kind !== "Scenario" && name === metadata.name),
  );
}

function waitsForItself(context: Context, cluster: MiniCluster): boolean {
  const reached = new Set<StoredMiniCluster>([cluster]);
  for (const each of reached) {
    for (const predecessor of awaitedBy(each)) {
      const found = clusterNamed(context, cluster.metadata.namespace, predecessor);
      if (found?.metadata.uid === cluster.metadata.uid) return true;
      if (found) reached.add(found);
    }
  }
  return false;
}

/** Why a predecessor can never end as it must, if it cannot. */
function whyNever(
  { name, outcome = "Succeeded", uid }: Predecessor,
  found: Managed | undefined,
  mayAppear: boolean,
): string | undefined {
  if (!found || (uid && found.metadata.uid !== uid)) {
    if (uid) return `${name} was deleted before it had ended`;
    return mayAppear ? undefined : `there is no ${name}`;
  }
  const ended = outcomeOf(found);
  if (!ended || outcome === "Any" || outcome === ended) return undefined;
  return ended === "Failed"
    ? `${name} has failed, and had to succeed`
    : `${name} has succeeded, and had to fail`;
}

/** Frisbee's kinds call success `Success`. */
function outcomeOf({ status }: Managed): "Succeeded" | "Failed" | undefined {
  if (status?.phase === "Failed") return "Failed";
  return status?.phase === "Succeeded" || status?.phase === "Success" ? "Succeeded" : undefined;
}

export async function awaitPredecessors(context: Context, cluster: MiniCluster): Promise<AfterWait> {
  const { namespace, creationTimestamp = "" } = cluster.metadata;
  const after = [...(cluster.status?.after ?? [])];
  const appearBy = Date.parse(creationTimestamp) + appearMs;
  const waiting: Predecessor[] = [];
  const never = (cause: string): AfterWait => ({
    after,
    phaseAndReason: failed("DependencyFailed", `it can never start: ${cause}`),
  });
  for (const predecessor of awaitedBy(cluster)) {
    const { kind = "MiniCluster", name, uid } = predecessor;
    // The cache may not have a MiniCluster that was created a moment ago.
    const cached = clusterNamed(context, namespace, predecessor);
    const isCurrent = cached && (!uid || cached.metadata.uid === uid);
    const found: Managed | undefined = isCurrent
      ? cached
      : await context.client.get(runResources[kind], { namespace, name });
    const cause = whyNever(predecessor, found, context.now() < appearBy);
    if (cause) return never(cause);
    if (found && outcomeOf(found)) after.push(addressOfPredecessor(predecessor));
    else waiting.push(predecessor);
  }
  if (waiting.length === 0) return { after };
  if (waitsForItself(context, cluster)) return never("through `after` it waits for itself");
  const verb = { Succeeded: "succeed", Failed: "fail", Any: "end" }[
    new Set(waiting.map(({ outcome }) => outcome)).size > 1 ? "Any" : (waiting[0]!.outcome ?? "Succeeded")
  ];
  return {
    after,
    phaseAndReason: {
      phase: "Pending",
      reason: "Dependency",
      message: `waiting for ${someOf(waiting.map(({ name }) => name))} to ${verb}`,
    },
    dependencies: waiting.map(({ kind = "MiniCluster", name }) =>
      dependencyOn(runResources[kind], namespace, name),
    ),
    requeueAt: context.now() < appearBy && waiting.some(({ uid }) => !uid) ? appearBy : undefined,
  };
}
