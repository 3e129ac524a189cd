import type { Services } from "../../../commands.ts";
import type { ReleaseAnswer, ReleaseRequest } from "../../../protocol/hold.ts";
import { interruptSignal } from "../../../terminal/interrupt.ts";
import type { ConnectionFlags } from "../../../terminal/options.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import { addressOf, describeStatus } from "../../../terminal/view.ts";
import { PodGoneError } from "../../../transfer/exchange.ts";
import { miniClusters, storedSpecOf } from "../../api/minicluster.ts";
import { leadOf } from "../../controller/status/ranks.ts";
import { PodTransfer } from "../files/pod-transfer.ts";
import { asItIsNow } from "../live-status.ts";
import { isRunning } from "../pod-agent.ts";
import { listRanks } from "../ranks.ts";

/** Resolves with whether the lead was holding the pods. */
async function askToRelease(lead: PodTransfer): Promise<boolean> {
  const request: ReleaseRequest = { type: "release" };
  return lead
    .retrying(async () => {
      const exchange = lead.request<ReleaseAnswer>(request);
      return (await exchange.conclude(exchange.receive())).wasHeld;
    })
    .catch((error: unknown) => (error instanceof PodGoneError ? true : Promise.reject(error as Error)));
}

/** Ends the hold of failed work. It asks the lead itself, so it needs no operator. */
export async function release(services: Services, target: string, flags: ConnectionFlags): Promise<void> {
  const { client, object } = await services.find(miniClusters, target, flags);
  const { name } = object.metadata;
  const { holdSeconds, suspend } = storedSpecOf(object);
  const pod = holdSeconds ? leadOf(await listRanks(client, object))?.pod : undefined;
  if (pod && isRunning(pod) && (await askToRelease(new PodTransfer(client, pod, interruptSignal()))))
    return printStderr(`${addressOf(miniClusters, object)} released`);
  const current = await asItIsNow(client, object);
  if (holdSeconds && current.status?.phase === "Failed") return printStderr(`the hold of ${name} is over`);
  const hint = suspend ? `; \`muster resume ${name}\` starts suspended work` : "";
  throw new Error(`${name} is not failed work whose pods are held (${describeStatus(current)})${hint}`);
}
