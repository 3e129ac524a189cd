import { type ConnectionFlags, connect } from "./connection.ts";
import { InputError } from "./failure.ts";
import { findTarget } from "./target.ts";
import type { LogFlags } from "./workload.ts";

export async function logs(target: string, flags: ConnectionFlags & LogFlags): Promise<void> {
  const { client, namespace } = connect(flags);
  const { workload, object } = await findTarget(client, namespace, target);
  if (flags.rank !== undefined && workload.controller !== "minicluster")
    throw new InputError(`a ${workload.resource.kind} has no ranks`);
  await workload.logs(client, object, flags);
}
