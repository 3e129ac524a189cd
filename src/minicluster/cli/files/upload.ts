import { stat } from "node:fs/promises";
import type { Client } from "../../../kube/client.ts";
import { messageOf } from "../../../kube/errors.ts";
import type { KubeObject, Pod } from "../../../kube/objects.ts";
import { byteSize, counted, Meter } from "../../../terminal/meter.ts";
import { someOf } from "../../../terminal/names.ts";
import { printStderr } from "../../../terminal/terminal.ts";
import type { Rank } from "../../controller/status/ranks.ts";
import { forEachPod } from "./collect.ts";
import { runningLeads } from "./leads.ts";
import { LocalError } from "./local.ts";
import type { Upload } from "./pack.ts";
import { PodGoneError, PodTransfer } from "./pod-transfer.ts";
import { bytesOf } from "./raw-names.ts";

/** How long a lead that replaces a lost one looks for the upload among the workers, before it is sent again. */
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

/** Sends the upload to each lead that has no other way to get it. It yields whenever a lead has it. */
export async function* supplyLeads(
  client: Client,
  cluster: KubeObject,
  upload: Upload,
  signal: AbortSignal,
): AsyncGenerator<void> {
  let seconds = 0;
  for await (const lead of runningLeads(client, cluster, signal)) {
    let meter: Meter | undefined;
    const openMeter = (): Meter => (meter ??= new Meter("Uploading", upload.bytes));
    try {
      const transfer = new PodTransfer(client, lead, signal);
      const isSent = await transfer
        .send(["upload", String(seconds)], upload, openMeter)
        .finally(() => meter?.stop());
      if (isSent) await warnOfEdits(upload);
      if (isSent) printStderr(`Uploaded ${describe(upload)}${seconds ? " again" : ""}`);
      else if (!seconds) printStderr("muster: the pods have an earlier upload, so nothing is sent");
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof PodGoneError) continue;
      throw inPod(lead, error);
    }
    seconds = peerSeconds;
    yield;
  }
}

/** Copies files into a folder of each of these pods. */
export async function putInPods(
  client: Client,
  ranks: Rank[],
  { upload, folder, signal }: { upload: Upload; folder: string; signal: AbortSignal },
): Promise<void> {
  const meter = new Meter("Uploading", upload.bytes * ranks.length);
  await forEachPod(ranks, async ({ pod }) => {
    await new PodTransfer(client, pod, signal)
      .send(["put", folder], upload, () => meter)
      .catch((error: unknown) => Promise.reject(inPod(pod, error) as Error));
  }).finally(() => meter.stop());
  printStderr(`Uploaded ${describe(upload)} to ${counted(ranks.length, "pod")}`);
}
