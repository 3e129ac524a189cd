import { InputError } from "../terminal/errors.ts";
import type { LogFlags } from "../terminal/view.ts";
import { type ConnectionFlags, connect } from "./connection.ts";
import { findTarget } from "./target.ts";

export async function logs(target: string, flags: ConnectionFlags & LogFlags): Promise<void> {
  const { client, namespace } = connect(flags);
  const { view, object } = await findTarget(client, namespace, target);
  if (flags.rank !== undefined && !view.hasRanks)
    throw new InputError(`a ${view.resource.kind} has no ranks`);
  if ((flags.task ?? flags.label ?? flags.job) !== undefined && !view.hasRanks)
    throw new InputError(`a ${view.resource.kind} has no tasks`);
  await view.logs(client, object, flags);
}
