import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { isOwnedBy } from "../../../controller/ownership.ts";
import { hasEnded } from "../../../controller/pods.ts";
import type { Client } from "../../../kube/client.ts";
import { hasStatus, messageOf } from "../../../kube/errors.ts";
import { openLog } from "../../../kube/logs.ts";
import { type KubeObject, keyOf, type Pod } from "../../../kube/objects.ts";
import { configMaps } from "../../../kube/resources.ts";
import { savedLogName } from "../api/names.ts";
import { childMetadata } from "./children/metadata.ts";
import type { Context } from "./context.ts";
import type { Plan } from "./plan.ts";
import type { PhaseAndReason } from "./status/phase.ts";
import { mainContainerStatus, type Rank } from "./status/ranks.ts";

/** The end of the log of the last lead that was deleted. A pod's log goes with it, so a ConfigMap keeps this much. */
export interface SavedLog {
  /** The name of that lead's pod. */
  pod: string;
  text: Buffer;
  /** Whether earlier lines are missing. */
  isCut: boolean;
  /** Whether the log was read until the lead had stopped. */
  isComplete: boolean;
}

const key = "log.gz";
const maximumLines = 10_000;
/** This fits in a ConfigMap even if it does not compress. */
const maximumBytes = 900 * 1024;
const firstReadMs = 5_000;

/** The log that the operator saved for a MiniCluster, if it saved one. */
export async function readSavedLog(client: Client, cluster: KubeObject): Promise<SavedLog | undefined> {
  const { namespace, name } = cluster.metadata;
  const saved = await client.get(configMaps, { namespace, name: savedLogName(name) });
  const packed = saved && isOwnedBy(saved, cluster) && saved.binaryData?.[key];
  if (!packed) return undefined;
  const text = await promisify(gunzip)(Buffer.from(packed, "base64"), { maxOutputLength: maximumBytes });
  const { pod = "", isCut, isComplete } = saved.data ?? {};
  return { pod, text, isCut: isCut === "true", isComplete: isComplete === "true" };
}

/** The last bytes of a stream, from the start of a line. It holds no more than twice that much at a time. */
async function tailOf(stream: AsyncIterable<Buffer>): Promise<Pick<SavedLog, "text" | "isCut">> {
  let chunks: Buffer[] = [];
  let [held, total] = [0, 0];
  for await (const chunk of stream) {
    chunks.push(chunk);
    held += chunk.length;
    total += chunk.length;
    if (held > 2 * maximumBytes)
      [chunks, held] = [[Buffer.concat(chunks).subarray(-maximumBytes)], maximumBytes];
  }
  const text = Buffer.concat(chunks).subarray(-maximumBytes);
  if (total > maximumBytes)
    return { text: text.subarray(text.subarray(0, -1).indexOf("\n") + 1), isCut: true };
  return { text, isCut: text.toString("latin1").split("\n").length > maximumLines };
}

async function store(
  { client }: Context,
  plan: Plan,
  { text, pod, isCut, isComplete }: SavedLog,
): Promise<void> {
  const metadata = childMetadata(plan, savedLogName(plan.name));
  const content = {
    data: { pod, isCut: String(isCut), isComplete: String(isComplete) },
    binaryData: { [key]: (await promisify(gzip)(text)).toString("base64") },
  };
  const found = await client.get(configMaps, metadata, { metadataOnly: true });
  if (found && !isOwnedBy(found, plan.cluster))
    throw new Error(`the ConfigMap ${metadata.name} belongs to something else`);
  if (found)
    await client.patch(
      configMaps,
      metadata,
      { metadata: { uid: found.metadata.uid }, ...content },
      { metadataOnly: true },
    );
  else await client.create(configMaps, { metadata, ...content }, {}, { metadataOnly: true });
}

/** Reads a lead's log, up to now or until the lead has stopped. It resolves with nothing if that fails. */
async function read(
  { client, signal, log }: Context,
  plan: Plan,
  pod: Pod,
  follow: boolean,
): Promise<SavedLog | undefined> {
  const limitMs = follow ? (plan.graceSeconds + 300) * 1000 : firstReadMs;
  const options = { container: plan.name, tailLines: maximumLines, follow };
  try {
    const stream = await openLog(client, pod, {
      ...options,
      signal: AbortSignal.any([signal, AbortSignal.timeout(Math.min(limitMs, 2 ** 31 - 1))]),
    });
    const tail = await tailOf(stream);
    // The kubelet answers with a success, and this text, for a container that it has just removed.
    if (tail.text.toString("latin1", 0, 40).startsWith("unable to retrieve container logs")) return undefined;
    return {
      ...tail,
      pod: pod.metadata.name,
      isComplete: follow || !mainContainerStatus(pod)?.state?.running,
    };
  } catch (error) {
    if (!signal.aborted && !hasStatus(error, 400, 404))
      log.warn({ key: keyOf(plan.cluster), error: messageOf(error) }, "log not read");
    return undefined;
  }
}

/** Whether a lead's log is about to go. A Job that fails deletes every pod that has not ended. */
export function isLogAtRisk({ pod }: Rank, { phase }: PhaseAndReason): boolean {
  return (
    !!pod.metadata.deletionTimestamp ||
    pod.status?.reason === "Evicted" ||
    (phase === "Failed" && !hasEnded(pod))
  );
}

/**
 * Saves the log of a lead that is being deleted, or is about to be. It resolves once the log so far is saved, and saves
 * it again when the lead has stopped. A failure is only logged, because it must not hold up the result.
 */
export async function saveLog(context: Context, plan: Plan, { pod, state }: Rank): Promise<void> {
  const { running, terminated } = mainContainerStatus(pod)?.state ?? {};
  if (
    state === "NodeLost" ||
    !(running ?? terminated?.startedAt) ||
    context.state.savedLead === pod.metadata.uid
  )
    return;
  context.state.savedLead = pod.metadata.uid;
  const save = async (reading: Promise<SavedLog | undefined> | undefined): Promise<void> => {
    const saved = await reading;
    if (!saved) return;
    await store(context, plan, saved).catch((error: unknown) =>
      context.log.warn({ key: keyOf(plan.cluster), error: messageOf(error) }, "log not saved"),
    );
  };
  const rest = running && read(context, plan, pod, true);
  await save(read(context, plan, pod, false));
  void save(rest);
}
