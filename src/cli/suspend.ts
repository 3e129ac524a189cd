import type { Client } from "../kube/client.ts";
import { InputError } from "../terminal/errors.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
import type { TransferFlags } from "../terminal/view.ts";
import { connect } from "./connection.ts";
import { awaitEdit, edit, untilEditIsApplied } from "./edit.ts";
import type { Workload } from "./run/follow-all.ts";
import { targetOf } from "./services.ts";
import { findTarget } from "./target.ts";

async function findSuspendable(
  target: string,
  flags: ConnectionFlags,
): Promise<{ client: Client; workload: Workload }> {
  const { client, namespace } = connect(flags);
  const workload = await findTarget(client, namespace, target);
  if (!workload.view.canSuspend) throw new InputError(`a ${workload.view.resource.kind} cannot be suspended`);
  return { client, workload };
}

export async function suspend(target: string, flags: ConnectionFlags): Promise<void> {
  const { client, workload } = await findSuspendable(target, flags);
  const { kind, object } = workload;
  await kind.commands?.beforeSuspend?.(client, object);
  const edited = await edit(client, workload, { suspend: true }, "suspended");
  await kind.commands?.afterSuspend?.(object);
  await awaitEdit(client, edited, async (_, options) => {
    const last = await untilEditIsApplied(edited, options);
    if (options.hasLocalController()) await kind.commands?.untilStopped?.(client, last, options.signal);
    return last;
  });
}

export async function resume(target: string, flags: ConnectionFlags & TransferFlags): Promise<void> {
  const { client, workload } = await findSuspendable(target, flags);
  if (await workload.kind.commands?.resume?.(targetOf(client, workload), flags)) return;
  if (flags.script) throw new InputError("--script is for a sweep that was started with --script");
  if (flags.upload)
    throw new InputError(
      `${workload.object.metadata.name} was started without --upload, and takes none now; submit it again with --replace, or use \`muster cp\` on a job that runs`,
    );
  await awaitEdit(client, await edit(client, workload, { suspend: false }, "resumed"));
}
