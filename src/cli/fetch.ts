import { kinds } from "../kinds.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
import type { TransferFlags } from "../terminal/view.ts";
import { connect } from "./connection.ts";
import { targetOf } from "./services.ts";
import { findTarget } from "./target.ts";

export async function fetch(
  target: string,
  patterns: string[],
  flags: ConnectionFlags & TransferFlags,
): Promise<void> {
  const { client, namespace } = connect(flags);
  const workload = await findTarget(
    client,
    namespace,
    target,
    kinds.filter(({ commands = {} }) => "fetch" in commands),
  );
  await workload.kind.commands!.fetch!(targetOf(client, workload), patterns, flags);
}
