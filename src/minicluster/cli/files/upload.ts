import { stat } from "node:fs/promises";
import { addProvenance } from "../../../controller/provenance.ts";
import type { Client } from "../../../kube/client.ts";
import { messageOf } from "../../../kube/errors.ts";
import type { KubeObject, Pod } from "../../../kube/objects.ts";
import { byteSize, counted, Meter } from "../../../terminal/meter.ts";
import { someOf } from "../../../terminal/names.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import { digesting } from "../../../transfer/digest.ts";
import { PodGoneError } from "../../../transfer/exchange.ts";
import { LocalError } from "../../../transfer/local.ts";
import type { Upload } from "../../../transfer/pack.ts";
import { bytesOf } from "../../../transfer/raw-names.ts";
import { miniClusters } from "../../api/minicluster.ts";
import type { Rank } from "../../controller/status/ranks.ts";
import { archiveOf } from "./archive.ts";
import { forEachPod } from "./collect.ts";
import { runningLeads } from "./leads.ts";
import { type Parcel, PodTransfer } from "./pod-transfer.ts";

/** The MiniCluster whose leads are to get an input. */
export interface Destination {
  client: Client;
  cluster: KubeObject;
  signal: AbortSignal;
}

/** How long a lead that replaces a lost one looks for an input among the workers, before it is sent again. */
const peerSeconds = 15;

function describe({ files, bytes }: Upload): string {
  return `${counted(files, "file")} (${byteSize(bytes)})`;
}

function inPod({ metadata }: Pod, error: unknown): unknown {
  if (error instanceof LocalError || !(error instanceof Error)) return error;
  return new Error(`pod ${metadata.name} cannot take the files: ${messageOf(error)}`, { cause: error });
}

/** A job may get its files long after it was submitted, by when the user may have edited them for the next. */
async function warnOfEdits({ items }: Upload): Promise<void> {
  const edited: string[] = [];
  for (const { path, stats } of items.filter((item) => item.stats.isFile())) {
    const now = await stat(bytesOf(path)).catch(() => stats);
    if (now.mtimeMs !== stats.mtimeMs) edited.push(path);
  }
  if (edited.length > 0)
    printStderr(`muster: warning: the job gets ${someOf(edited)} as edited since it was submitted`);
}

/** Sends an input to each lead that has no other way to get it. It yields whenever a lead has it. */
async function* supplyLeads(
  { client, cluster, signal }: Destination,
  command: "upload" | "stdin",
  parcel: Parcel,
): AsyncGenerator<{ isSent: boolean; isFirst: boolean }> {
  let seconds = 0;
  for await (const lead of runningLeads(client, cluster, signal)) {
    let meter: Meter | undefined;
    const openMeter = (): Meter => (meter ??= new Meter("Uploading", parcel.bytes));
    try {
      const isSent = await new PodTransfer(client, lead, signal)
        .send([command, String(seconds)], parcel, openMeter)
        .finally(() => meter?.stop());
      yield { isSent, isFirst: seconds === 0 };
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof PodGoneError) continue;
      throw inPod(lead, error);
    }
    seconds = peerSeconds;
  }
}

/** Supplies the leads until the signal aborts, and calls `onArrival` whenever one has the upload. */
export async function supplyUpload(
  destination: Destination,
  upload: Upload,
  onArrival: () => void,
): Promise<void> {
  let uploadDigest: string | undefined;
  const archive = archiveOf(upload, (digest) => (uploadDigest = digest));
  for await (const { isSent, isFirst } of supplyLeads(destination, "upload", archive)) {
    if (isSent) await warnOfEdits(upload);
    if (isSent) printStderr(`Uploaded ${describe(upload)}${isFirst ? "" : " again"}`);
    else if (isFirst) printStderr("muster: the pods have an earlier upload, so nothing is sent");
    if (isSent) await addProvenance(destination.client, miniClusters, destination.cluster, { uploadDigest });
    onArrival();
  }
}

/** As `supplyUpload`, for standard input that is a file. */
export async function supplyInput(
  destination: Destination,
  input: Parcel,
  onArrival: () => void,
): Promise<void> {
  let stdinDigest: string | undefined;
  const read: Parcel["read"] = () => digesting(input.read(), (digest) => (stdinDigest = digest));
  for await (const { isSent, isFirst } of supplyLeads(destination, "stdin", { ...input, read })) {
    if (isSent) await addProvenance(destination.client, miniClusters, destination.cluster, { stdinDigest });
    if (!isSent && isFirst)
      printStderr("muster: the pods have an earlier standard input, so nothing is sent");
    onArrival();
  }
}

/** Unpacks an archive in a folder of each of these pods. */
export async function putArchive(
  client: Client,
  ranks: Rank[],
  { archive, folder, signal }: { archive: Parcel; folder: string; signal: AbortSignal },
): Promise<void> {
  const meter = new Meter("Uploading", archive.bytes * ranks.length);
  await forEachPod(ranks, async ({ pod }) => {
    await new PodTransfer(client, pod, signal)
      .send(["put", folder], archive, () => meter)
      .catch((error: unknown) => Promise.reject(inPod(pod, error) as Error));
  }).finally(() => meter.stop());
}

/** Copies files into a folder of each of these pods. */
export async function putInPods(
  client: Client,
  ranks: Rank[],
  { upload, folder, signal }: { upload: Upload; folder: string; signal: AbortSignal },
): Promise<void> {
  await putArchive(client, ranks, { archive: archiveOf(upload), folder, signal });
  printStderr(`Uploaded ${describe(upload)} to ${counted(ranks.length, "pod")}`);
}
