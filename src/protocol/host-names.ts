import type { Settings } from "./settings.ts";
import { expandHosts } from "./slurm/hostlist.ts";

/** By rank: the names that `network.hostNames` gives each pod. The first is the one that the pod calls itself by. */
export function givenHostNames({ hostNames = [] }: Pick<Settings, "hostNames">): string[][] {
  const lists = hostNames.map(expandHosts);
  return (lists[0] ?? []).map((_, rank) => lists.flatMap((list) => list[rank] ?? []));
}
