import { randomInt } from "node:crypto";
import { type Callable, isFinal } from "../../api/frisbee/lifecycle.ts";
import { labels } from "../../api/frisbee/names.ts";
import { frisbeeServices, type StoredService } from "../../api/frisbee/service.ts";
import type { Client } from "../../kube/client.ts";
import { type Interest, interestIn } from "../../runtime/lookout.ts";
import { Refusal, Wait } from "../halts.ts";
import type { Program } from "../program.ts";
import type { Entry } from "./syntax.ts";
import { byName, type Target } from "./target.ts";

function named(entry: { name: string }, all: StoredService[], interests: Interest[]): StoredService {
  const service = all.find(({ metadata }) => metadata.name === entry.name && !metadata.deletionTimestamp);
  if (!service) throw new Wait(`waiting for the Service ${entry.name} to exist`, { interests });
  const { phase, message = "no operator has seen it" } = service.status ?? {};
  if (isFinal(phase)) throw new Refusal(`the Service ${entry.name} has ended, as ${phase}: ${message}`);
  if (phase !== "Running") throw new Wait(`waiting for the Service ${entry.name}: ${message}`, { interests });
  return service;
}

/** `all` waits for those that are starting, so that it misses none. */
function expand(entry: Entry, all: StoredService[], interests: Interest[]): StoredService[] {
  if ("name" in entry) return [named(entry, all, interests)];
  const members = all
    .filter(
      ({ metadata }) => metadata.labels?.[labels.createdBy] === entry.cluster && !metadata.deletionTimestamp,
    )
    .filter(({ status }) => !isFinal(status?.phase))
    .sort(byName);
  const running = members.filter(({ status }) => status?.phase === "Running");
  if (running.length === 0)
    throw new Wait(`waiting for a running Service of the Cluster ${entry.cluster}`, { interests });
  if (entry.mode === "one") return running.splice(randomInt(running.length), 1);
  return members.map(({ metadata }) => named(metadata, members, interests));
}

export function callableOf({ metadata, spec }: StoredService, name: string): Callable {
  const callables = new Map(Object.entries(spec?.callables ?? {}));
  const found = callables.get(name);
  if (found?.command.length === 0)
    throw new Refusal(`the callable ${name} of ${metadata.name} has an empty command`);
  if (found) return found;
  const available = [...callables.keys()].sort().join(", ") || "none";
  throw new Refusal(
    `spec.callable: the Service ${metadata.name} has no callable ${name}; it has ${available}`,
  );
}

export async function serviceTargets(client: Client, namespace: string, program: Program): Promise<Target[]> {
  const { entries, spec } = program;
  const [only, ...others] = new Set(entries.map((entry) => ("name" in entry ? entry.name : undefined)));
  const interest: Interest =
    only && others.length === 0
      ? interestIn(frisbeeServices, namespace, only)
      : { kind: frisbeeServices, namespace };
  const all = await client.list(frisbeeServices, interest);
  return entries.flatMap((entry, position) =>
    expand(entry, all, [interest]).map((service) => ({
      metadata: service.metadata,
      entry: position,
      callable: spec.callable ? callableOf(service, spec.callable) : undefined,
    })),
  );
}
