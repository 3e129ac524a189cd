import { randomInt } from "node:crypto";
import { type Dependency, dependencyOn } from "../../../../controller/dependency-watch.ts";
import type { Client } from "../../../../kube/client.ts";
import { ignoring } from "../../../../kube/errors.ts";
import { byName } from "../../../../kube/objects.ts";
import { clusters } from "../../../cluster/api/cluster.ts";
import { FieldError, TerminalError, WaitError } from "../../../errors.ts";
import { type Callable, isFinal } from "../../../lifecycle.ts";
import { labels } from "../../../names.ts";
import { frisbeeServices, type StoredService } from "../../../service/api/service.ts";
import type { CompiledCall } from "../../api/compile.ts";
import type { Entry } from "../../api/target-syntax.ts";
import type { Target } from "./pods.ts";

function runningService(
  entry: { name: string },
  all: StoredService[],
  dependencies: Dependency[],
): StoredService {
  const service = all.find(({ metadata }) => metadata.name === entry.name && !metadata.deletionTimestamp);
  if (!service) throw new WaitError(`waiting for the Service ${entry.name} to exist`, { dependencies });
  const { phase, message = "no operator has seen it" } = service.status ?? {};
  if (isFinal(phase)) throw new TerminalError(`the Service ${entry.name} has ended, as ${phase}: ${message}`);
  if (phase !== "Running")
    throw new WaitError(`waiting for the Service ${entry.name}: ${message}`, { dependencies });
  return service;
}

/**
 * Expands an entry of `services` into Services. The `.all` macro waits for those that are still starting, so
 * that it misses none.
 */
function expand(entry: Entry, all: StoredService[], dependencies: Dependency[]): StoredService[] {
  if ("name" in entry) return [runningService(entry, all, dependencies)];
  const members = all
    .filter(
      ({ metadata }) => metadata.labels?.[labels.createdBy] === entry.cluster && !metadata.deletionTimestamp,
    )
    .filter(({ status }) => !isFinal(status?.phase))
    .sort(byName);
  const running = members.filter(({ status }) => status?.phase === "Running");
  if (running.length === 0)
    throw new WaitError(`waiting for a running Service of the Cluster ${entry.cluster}`, { dependencies });
  if (entry.mode === "one") return running.splice(randomInt(running.length), 1);
  return members.map(({ metadata }) => runningService(metadata, members, dependencies));
}

/** Returns a Service's callable. It throws a `TerminalError` if the callable is missing or has no command. */
export function callableOf({ metadata, spec }: StoredService, name: string): Callable {
  const callables = new Map(Object.entries(spec?.callables ?? {}));
  const found = callables.get(name);
  if (found?.command.length === 0)
    throw new TerminalError(`the callable ${name} of ${metadata.name} has an empty command`);
  if (found) return found;
  const available = [...callables.keys()].sort().join(", ") || "none";
  throw new FieldError(
    "spec.callable",
    `the Service ${metadata.name} has no callable ${name}; it has ${available}`,
  );
}

/** Throws for a Cluster that has ended, since none of its Services will run again. */
async function checkNotEnded(client: Client, namespace: string, name: string): Promise<void> {
  // An operator that was installed before it served Clusters may not read them.
  const { phase, message } =
    (await client.get(clusters, { namespace, name }).catch(ignoring(403)))?.status ?? {};
  if (isFinal(phase)) throw new TerminalError(`the Cluster ${name} has ended, as ${phase}: ${message}`);
}

/** The Services that `spec.services` names, in order. It throws a `WaitError` until they are running. */
export async function serviceTargets(
  client: Client,
  namespace: string,
  compiled: CompiledCall,
): Promise<Target[]> {
  const { entries, spec } = compiled;
  const [only, ...others] = new Set(entries.map((entry) => ("name" in entry ? entry.name : undefined)));
  const dependency: Dependency =
    only && others.length === 0
      ? dependencyOn(frisbeeServices, namespace, only)
      : { kind: frisbeeServices, namespace };
  const all = await client.list(frisbeeServices, dependency);
  for (const name of new Set(entries.flatMap((entry) => ("cluster" in entry ? [entry.cluster] : []))))
    await checkNotEnded(client, namespace, name);
  return entries.flatMap((entry, position) =>
    expand(entry, all, [dependency]).map((service) => ({
      metadata: service.metadata,
      entry: position,
      callable: spec.callable ? callableOf(service, spec.callable) : undefined,
    })),
  );
}
