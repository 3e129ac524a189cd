import { lazy, type Services, type Target } from "../commands.ts";
import { checkers, kinds, sweeper } from "../kinds.ts";
import type { Client } from "../kube/client.ts";
import { ApiError } from "../kube/errors.ts";
import type { Resource } from "../kube/resources.ts";
import { InputError } from "../terminal/errors.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
import type { Stored } from "../terminal/view.ts";
import { bootIfAsked, connect, connectionWords } from "./connection.ts";
import type { Workload } from "./run/follow-all.ts";
import { anyOf, findTarget } from "./target.ts";

/** What a kind's commands get from the CLI. The parts that can run a controller are loaded only if they are used. */

export function targetOf(client: Client, workload: Workload): Target {
  return {
    client,
    object: workload.object,
    async edit(spec, verb, follow) {
      const { awaitEdit, edit } = await import("./edit.ts");
      await awaitEdit(client, await edit(client, workload, spec, verb), follow);
    },
    restart: async (patch, verb, flags) =>
      (await import("./edit.ts")).restart(client, workload, { patch, verb, flags }),
    control: async (follow) =>
      (await import("./edit.ts")).awaitEdit(client, workload, (_, options) => follow(options)),
  };
}

/** The name of a sweep is what its user knows best, so the error names the parts that the command would take. */
function wrongKind({ view, object }: Workload, wanted: Resource): InputError {
  const parts = typeof view.logs === "function" ? [] : view.logs.partsOf(object);
  const names = parts.flatMap(({ address }) =>
    address.startsWith(`${wanted.kind.toLowerCase()}/`) ? address.split("/")[1]! : [],
  );
  const advice = names.length > 0 ? `; name one of its own, such as ${anyOf(names.slice(-3))}` : "";
  return new InputError(
    `${object.metadata.name} is a ${view.resource.kind}, and this command takes a ${wanted.kind}${advice}`,
  );
}

async function find<T extends Stored>(
  resource: Resource<T>,
  name: string,
  flags: ConnectionFlags,
): Promise<Target<T>> {
  const { client, namespace } = connect(flags);
  const chosen = kinds.filter(({ api }) => api.resource === resource);
  const found = await findTarget(client, namespace, name, chosen).catch(async (error: unknown) => {
    const other =
      error instanceof ApiError
        ? undefined
        : await findTarget(client, namespace, name).catch(() => undefined);
    // One job of an array is reached through its parent, which is of another kind.
    if (other?.view.resource === resource) return other;
    throw other ? wrongKind(other, resource) : error;
  });
  return targetOf(client, found) as Target<T>;
}

export const services: Services = {
  checkers,
  sweeper,
  connect,
  connectionWords,
  bootIfAsked,
  find,
  runObjects: lazy(
    () => import("./run.ts"),
    ({ runObjects }) => runObjects,
  ),
  async startWork(object, flags, willFollow) {
    const started = await (await import("./run.ts")).startWork(object, flags, willFollow);
    return started && targetOf(started.client, started.workload);
  },
  awaitResults: lazy(
    () => import("./await-results.ts"),
    ({ awaitResults }) => awaitResults,
  ),
};
