import { lazy, type Services, type Target } from "../commands.ts";
import { checkers, kinds, sweeper } from "../kinds.ts";
import type { Client } from "../kube/client.ts";
import type { Resource } from "../kube/resources.ts";
import type { ConnectionFlags } from "../terminal/options.ts";
import type { Stored } from "../terminal/view.ts";
import { bootIfAsked, connect, connectionWords } from "./connection.ts";
import type { Workload } from "./run/follow-all.ts";
import { findTarget } from "./target.ts";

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

async function find<T extends Stored>(
  resource: Resource<T>,
  name: string,
  flags: ConnectionFlags,
): Promise<Target<T>> {
  const { client, namespace } = connect(flags);
  const chosen = kinds.filter(({ api }) => api.resource === resource);
  return targetOf(client, await findTarget(client, namespace, name, chosen)) as Target<T>;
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
