import { text } from "node:stream/consumers";
import type { Client } from "../../../kube/client.ts";
import { parseReport, type Report } from "../../../protocol/report.ts";
import { InputError } from "../../../terminal/errors.ts";
import { type StoredMiniCluster, storedSpecOf } from "../../api/minicluster.ts";
import { leadOf } from "../../controller/status/ranks.ts";
import { isRunning } from "../pod-agent.ts";
import { listRanks } from "../ranks.ts";
import { PodGoneError, PodTransfer } from "./pod-transfer.ts";

/** What a lead knows while its results wait. Status may not, since it needs an operator and gives no outcome yet. */

async function askLead(lead: PodTransfer, command: string): Promise<string> {
  const [answer] = await lead.retrying(() => lead.read([command, "/"], [], text));
  return answer;
}

/** How the work has ended. */
export async function readReport(lead: PodTransfer): Promise<Report> {
  return parseReport(await askLead(lead, "results"));
}

/** Notes that the user has all that the patterns match, so that the pods no longer hold what was asked for. */
export async function markAsSeen(lead: PodTransfer): Promise<void> {
  await askLead(lead, "seen");
}

/** Throws if the work has ended, and its pods hold results that nobody has fetched. */
export async function refuseToDiscard(
  client: Client,
  cluster: StoredMiniCluster,
  signal: AbortSignal,
): Promise<void> {
  if (!storedSpecOf(cluster).transfer?.download?.length) return;
  const pod = leadOf(await listRanks(client, cluster))?.pod;
  if (!pod || !isRunning(pod)) return;
  const answer = await askLead(new PodTransfer(client, pod, signal), "results").catch((error: unknown) => {
    if (!(error instanceof PodGoneError)) throw error;
  });
  const { name } = cluster.metadata;
  if (answer?.startsWith("waiting"))
    throw new InputError(
      `${name} has ended, and its pods hold the only copy of its results; first \`muster fetch ${name}\` takes them, or \`muster delete ${name}\` discards them`,
    );
}
