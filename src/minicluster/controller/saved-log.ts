import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { ownChild } from "../../controller/children.ts";
import { isOwnedBy } from "../../controller/ownership.ts";
import type { Client } from "../../kube/client.ts";
import { hasStatus, ignoring, messageOf } from "../../kube/errors.ts";
import { KubeletLogError, logLines } from "../../kube/logs.ts";
import { type KubeObject, keyOf, type Pod } from "../../kube/objects.ts";
import { configMaps } from "../../kube/resources.ts";
import { parseReport } from "../../protocol/report.ts";
import { annotations, savedLogName } from "../api/names.ts";
import { isFinal } from "../api/status.ts";
import type { Plan } from "../plan/plan.ts";
import { childMetadata } from "./children/metadata.ts";
import type { Context, ControllerContext } from "./context.ts";
import type { PhaseAndReason } from "./status/phase.ts";
import { isKeptByInjectedSidecar, mainContainerStatus, type Rank } from "./status/ranks.ts";

/** The end of the log of the last lead that has ended. A pod's log goes with it, so a ConfigMap keeps this much. */
export interface SavedLog {
  /** The name of that lead's pod. */
  pod: string;
  text: Buffer;
  /** Whether earlier lines are missing. */
  isCut: boolean;
  /** Whether the log was read until the lead had stopped. */
  isComplete: boolean;
  /** Which tasks wrote the last lines, from the lead's report. */
  lineIndex?: string;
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
  const { pod = "", isCut, isComplete, lineIndex } = saved.data ?? {};
  return { pod, text, isCut: isCut === "true", isComplete: isComplete === "true", lineIndex };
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
  { client, caches }: ControllerContext,
  cluster: KubeObject,
  { text, pod, isCut, isComplete, lineIndex = "" }: SavedLog,
): Promise<void> {
  const marks = { [annotations.endedLog]: isComplete ? pod : "" };
  const metadata = childMetadata({ cluster }, savedLogName(cluster.metadata.name), { annotations: marks });
  const content = {
    data: { pod, isCut: String(isCut), isComplete: String(isComplete), lineIndex },
    binaryData: { [key]: (await promisify(gzip)(text)).toString("base64") },
  };
  const answer = { metadataOnly: true };
  const created = await client.create(configMaps, { metadata, ...content }, {}, answer).catch(ignoring(409));
  if (created) return void caches.configMaps.remember(created);
  const found = await client.get(configMaps, metadata, answer);
  if (!found || !isOwnedBy(found, cluster))
    throw new Error(`the ConfigMap ${metadata.name} belongs to something else`);
  // Two reads of one log can end in either order, and a part must not replace the whole.
  if (!isComplete && found.metadata.annotations?.[annotations.endedLog] === pod) return;
  const patch = { metadata: { uid: found.metadata.uid, annotations: marks }, ...content };
  caches.configMaps.remember(await client.patch(configMaps, metadata, patch, answer));
}

/** Reads a lead's log up to now or, given `followMs`, until the lead has stopped. It resolves with nothing if that fails. */
async function read(
  { client, signal, log }: ControllerContext,
  cluster: KubeObject,
  pod: Pod,
  followMs?: number,
): Promise<SavedLog | undefined> {
  const options = { container: cluster.metadata.name, tailLines: maximumLines, follow: !!followMs };
  const limit = AbortSignal.timeout(Math.min(followMs ?? firstReadMs, 2 ** 31 - 1));
  let isBrokenOff = false;
  // The kubelet breaks off when it removes the container. The lines that came before then are still worth saving.
  async function* readable(): AsyncGenerator<Buffer> {
    try {
      yield* logLines(client, pod, { ...options, signal: AbortSignal.any([signal, limit]) });
    } catch (error) {
      if (!(error instanceof KubeletLogError)) throw error;
      isBrokenOff = true;
    }
  }
  try {
    const { text, isCut } = await tailOf(readable());
    if (isBrokenOff && text.length === 0) return undefined;
    const { running, terminated } = mainContainerStatus(pod)?.state ?? {};
    const { lines = 0, lineIndex } = parseReport(terminated?.message);
    // The kubelet serves only the newest file of a log that it has rotated.
    const isRotated = text.toString("latin1").split("\n").length <= lines;
    return {
      text,
      pod: pod.metadata.name,
      isCut: isCut || isRotated,
      isComplete: !isBrokenOff && (!!followMs || !running),
      lineIndex,
    };
  } catch (error) {
    if (!signal.aborted && !hasStatus(error, 400, 404))
      log.warn({ key: keyOf(cluster), error: messageOf(error) }, "log not read");
    return undefined;
  }
}

/** Stores a log, if there is one. A failure is only logged, because it must not hold up the result. */
async function save(context: ControllerContext, cluster: KubeObject, saved?: SavedLog): Promise<void> {
  if (!saved) return;
  await store(context, cluster, saved).catch((error: unknown) =>
    context.log.warn({ key: keyOf(cluster), error: messageOf(error) }, "log not saved"),
  );
}

function hasLog({ pod, state }: Rank): boolean {
  const { running, terminated } = mainContainerStatus(pod)?.state ?? {};
  return state !== "NodeLost" && !!(running ?? terminated?.startedAt);
}

/**
 * Whether a lead's log may go at any time. Once the work has ended, the Job may delete the lead, and an autoscaler may
 * remove its node. A lead that an injected sidecar keeps running is at risk before the Job has a result: the operator
 * ends it on a later pass, the kubelet may undo that for a moment, and the Job then deletes it as a pod that still runs.
 */
export function isLogAtRisk({ pod }: Rank, { phase }: PhaseAndReason): boolean {
  const isLeaving = !!pod.metadata.deletionTimestamp || pod.status?.reason === "Evicted";
  return isFinal(phase) || isLeaving || isKeptByInjectedSidecar(pod);
}

/** Saves a lead's log. It resolves once the log so far is saved, and saves it again when the lead has stopped. */
export async function saveLeadsLog(context: Context, plan: Plan, lead: Rank): Promise<void> {
  const { pod } = lead;
  const { cluster, graceSeconds, spec } = plan;
  if (!hasLog(lead) || context.state.savedLead === pod.metadata.uid) return;
  context.state.savedLead = pod.metadata.uid;
  const isRunning = !!mainContainerStatus(pod)?.state?.running;
  const rest = isRunning
    ? read(context, cluster, pod, (graceSeconds + (spec.holdSeconds ?? 0) + 300) * 1000)
    : undefined;
  await save(context, cluster, await read(context, cluster, pod));
  void rest?.then((whole) => save(context, cluster, whole));
}

/** Saves the log of a finished MiniCluster's lead if that has not been done, as when the kubelet did not answer. */
export async function saveMissedLog(
  context: ControllerContext,
  cluster: KubeObject,
  lead: Rank,
): Promise<void> {
  const { pod } = lead;
  const saved = ownChild(context.caches.configMaps, cluster, savedLogName(cluster.metadata.name));
  const isSaved = saved?.metadata.annotations?.[annotations.endedLog] === pod.metadata.name;
  if (!isSaved && hasLog(lead) && mainContainerStatus(pod)?.state?.terminated)
    await save(context, cluster, await read(context, cluster, pod));
}
