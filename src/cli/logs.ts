import { describeOwner, isOwnedBy } from "../controller/ownership.ts";
import type { Client } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import { InputError } from "../terminal/errors.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
import { paint, print, printable, printStderr } from "../terminal/terminal.ts";
import type { LogFlags } from "../terminal/view.ts";
import { describeStatus, hasFinished } from "../terminal/view.ts";
import { connect } from "./connection.ts";
import type { Workload } from "./run/follow-all.ts";
import { findTarget } from "./target.ts";

async function printLogs(client: Client, { view, object }: Workload, flags: LogFlags): Promise<void> {
  if (typeof view.logs === "function") {
    if (flags.rank !== undefined && !view.hasRanks)
      throw new InputError(`a ${view.resource.kind} has no ranks`);
    if ((flags.task ?? flags.label ?? flags.job) !== undefined && !view.hasRanks)
      throw new InputError(`a ${view.resource.kind} has no tasks`);
    return view.logs(client, object, flags);
  }
  const { namespace = "", name } = object.metadata;
  const parts = view.logs.partsOf(object);
  if (flags.follow && !hasFinished(object))
    throw new InputError(
      `-f follows one log; name a part of ${name}, such as ${parts[0]?.address ?? "a step"}`,
    );
  if (parts.length === 0) throw new Error(`nothing in ${name} has a log (${describeStatus(object)})`);
  for (const { address, note } of parts) {
    print(paint("dim", printable(`==> ${address}${note ? ` (${note})` : ""} <==`)));
    try {
      const part = await findTarget(client, namespace, address);
      if (!isOwnedBy(part.object, object))
        throw new Error(`${address} now belongs to ${describeOwner(part.object, object)}`);
      await printLogs(client, part, flags);
    } catch (error) {
      printStderr(`muster: ${messageOf(error)}`);
    }
  }
}

export async function logs(target: string, flags: ConnectionFlags & LogFlags): Promise<void> {
  const { client, namespace } = connect(flags);
  await printLogs(client, await findTarget(client, namespace, target), flags);
}
