import { isDeepStrictEqual } from "node:util";
import { miniClusters, type StoredMiniCluster } from "../api/minicluster/kind.ts";
import { isFinal } from "../api/minicluster/status.ts";
import type { Client } from "../kube/client.ts";
import { keyOf } from "../kube/objects.ts";
import { type ConnectionFlags, connect, openSandbox } from "./connection.ts";
import { InputError } from "./failure.ts";
import { load } from "./manifests/load.ts";
import { readSources } from "./manifests/sources.ts";
import { type Applied, applyAll } from "./run/apply.ts";
import { attend } from "./run/attend.ts";
import { standIn } from "./run/controllers.ts";
import { interruption, tell } from "./terminal.ts";

interface Flags extends ConnectionFlags {
  rm?: boolean;
  timeout?: number;
  clusterDomain?: string;
}

interface Outcome {
  clusters: StoredMiniCluster[];
  /** Whether this process was the controller at some point. */
  stoodIn: boolean;
}

async function attendAll(
  client: Client,
  clusters: StoredMiniCluster[],
  flags: Flags,
  stop: AbortSignal,
): Promise<Outcome> {
  const done = new AbortController();
  const signal = AbortSignal.any([stop, done.signal]);
  const attended = new Set<string>();
  let stoodIn = false;
  const controllers = [...new Set(clusters.map(({ metadata }) => metadata.namespace ?? ""))].map(
    (namespace) => {
      const own = clusters.filter(({ metadata }) => metadata.namespace === namespace);
      return standIn(client, {
        namespace,
        names: own.map(({ metadata }) => metadata.name),
        clusterDomain: flags.clusterDomain,
        signal,
        isAttended: () => own.some((cluster) => attended.has(keyOf(cluster))),
        onStart: () => void (stoodIn = true),
      });
    },
  );
  const onChange = (seen: StoredMiniCluster): void =>
    void (
      clusters.some(
        (applied) => keyOf(applied) === keyOf(seen) && !isDeepStrictEqual(applied.status, seen.status),
      ) && attended.add(keyOf(seen))
    );
  const attendance = { client, signal, onChange, startedAt: Date.now(), isOneOfMany: clusters.length > 1 };
  const ends = Promise.all(clusters.map((cluster) => attend(cluster, attendance))).finally(() =>
    done.abort(),
  );
  const [last] = await Promise.all([ends, ...controllers]).finally(() => done.abort());
  return { clusters: last, stoodIn };
}

/** Of the objects that were there before, only MiniClusters are deleted. */
async function remove(client: Client, applied: Applied[]): Promise<void> {
  for (const { kind, object, isNew } of applied.toReversed()) {
    if (!isNew && kind !== miniClusters) continue;
    await client.delete(kind, object);
    tell(`${kind.kind.toLowerCase()}/${object.metadata.name} deleted`);
  }
}

/** Says what goes on without us. Resolves with whether anything that had not ended has gone. */
async function reportRemains(
  client: Client,
  { clusters, stoodIn }: Outcome,
  { sandbox, rm }: Flags,
): Promise<boolean> {
  let isAnyDeleted = false;
  let isAnyLeft = false;
  for (const { metadata } of clusters.filter(({ status }) => !isFinal(status?.phase))) {
    const where = sandbox ? " --sandbox" : "";
    const target = `${metadata.name}${metadata.namespace === client.namespace ? "" : ` -n ${metadata.namespace}`}`;
    const isLeft = (await client.get(miniClusters, metadata))?.metadata.uid === metadata.uid;
    if (isLeft && rm) continue;
    tell(
      isLeft
        ? `${metadata.name} is left running: \`muster status ${target}${where}\`, \`muster shell ${target}${where}\`, \`kubectl delete minicluster ${target}\``
        : `${metadata.name} was deleted before it ended`,
    );
    isAnyLeft ||= isLeft;
    isAnyDeleted ||= !isLeft;
  }
  if (isAnyLeft && stoodIn)
    tell(
      "No operator is active, so status and size will not change until `muster operator` or `muster run` is.",
    );
  return isAnyDeleted;
}

function exitCodeOf({ clusters }: Outcome): number {
  const failure = clusters.find(({ status }) => status?.phase === "Failed")?.status;
  if (!failure) return 0;
  if (failure.reason === "InvalidSpec") return 2;
  return (failure.reason === "WorkloadFailed" && failure.exitCode) || 1;
}

export async function run(paths: string[], flags: Flags): Promise<void> {
  const objects = load(await readSources(paths), tell, flags.namespace);
  if (!objects.some(({ cluster }) => cluster)) throw new InputError("the input holds no MiniCluster");
  if (flags.sandbox && !openSandbox().status()) {
    await openSandbox().up();
    tell("The sandbox is up, until `muster sandbox down`.");
  }
  const { client, namespace } = connect(flags);
  const interrupted = interruption();
  const timeout = flags.timeout === undefined ? [] : [AbortSignal.timeout(flags.timeout * 1000)];
  const applied: Applied[] = [];
  try {
    await applyAll({ client, namespace, signal: interrupted }, objects, (step) => {
      applied.push(step);
      tell(
        `${step.kind.kind.toLowerCase()}/${step.object.metadata.name} ${step.isNew ? "created" : "applied"}`,
      );
    });
    const clusters = applied.filter(({ kind }) => kind === miniClusters).map(({ object }) => object);
    const outcome = await attendAll(client, clusters, flags, AbortSignal.any([interrupted, ...timeout]));
    const isTimedOut = !!timeout[0]?.aborted;
    if (isTimedOut) tell(`muster: stopped waiting after ${flags.timeout} s`);
    const isDeleted = await reportRemains(client, outcome, flags);
    process.exitCode = interrupted.aborted
      ? (interrupted.reason as number)
      : exitCodeOf(outcome) || Number(isTimedOut || isDeleted);
  } finally {
    if (flags.rm) await remove(client, applied);
  }
}
