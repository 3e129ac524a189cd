import { pipeline } from "node:stream/promises";
import { batches, type StoredBatch } from "../api/batch/kind.ts";
import { labels } from "../api/batch/names.ts";
import { shortName } from "../api/short-name.ts";
import { cliStatus } from "../batch/verdict.ts";
import type { Client } from "../kube/client.ts";
import { ignoring, messageOf } from "../kube/errors.ts";
import { openLog } from "../kube/logs.ts";
import type { Pod } from "../kube/objects.ts";
import { pods } from "../kube/resources.ts";
import { controllerOf } from "../runtime/ownership.ts";
import { copyLog, type Sink } from "./copy-log.ts";
import { attendPlainly, untilEnded } from "./progress.ts";
import { interruption, printable, tell } from "./terminal.ts";
import { type Attendance, isOver, type LogFlags, standingOf, type Workload } from "./workload.ts";

/** The pod, once its CLI has started. */
async function startedPod(client: Client, { metadata, status }: StoredBatch): Promise<Pod | undefined> {
  const labelSelector = `${labels.batch}=${shortName(metadata.name)}`;
  const found = status?.startTime
    ? await client.list(pods, { namespace: metadata.namespace, labelSelector }).catch(ignoring(403))
    : [];
  return found?.find((pod) => controllerOf(pod)?.uid === status?.jobUID);
}

/** Follows the log to its end. Resolves with whether all of it was copied. */
async function copyOutput(client: Client, batch: StoredBatch, sink: Sink): Promise<boolean> {
  const pod = await startedPod(client, batch);
  return !!pod && copyLog(client, pod, cliStatus(pod)?.name ?? "", sink);
}

function writeKept({ status }: StoredBatch, write: (line: Buffer) => void): void {
  for (const line of status?.output?.split(/(?<=\n)/) ?? []) write(Buffer.from(line));
}

async function attend(batch: StoredBatch, attendance: Attendance): Promise<StoredBatch> {
  const { client, signal, isOneOfMany } = attendance;
  const prefix = Buffer.from(isOneOfMany ? `${batch.metadata.name}: ` : "");
  let hasWritten = false;
  const write = (line: Buffer): void => {
    hasWritten = true;
    process.stdout.write(Buffer.concat([prefix, line]));
  };
  let copying: Promise<unknown> | undefined;
  const onChange = (seen: StoredBatch): void => {
    attendance.onChange(seen);
    if (seen.status?.startTime)
      copying ??= copyOutput(client, seen, { signal, write }).catch((error: unknown) =>
        tell(`muster: ${messageOf(error)}`),
      );
  };
  const isExpiring = ({ spec, status }: StoredBatch): boolean =>
    spec?.ttlSecondsAfterFinished === 0 && !!status?.completionTime;
  const last = await attendPlainly(
    batches,
    batch,
    { ...attendance, onChange: (seen) => onChange(seen as StoredBatch) },
    {
      // Another operator's final phase comes before our verdict.
      isDone: (seen) => isOver(seen) && (!!seen.status?.completionTime || !seen.status?.observedGeneration),
      showResult: async (seen) => {
        if (isOver(seen)) await copying;
        if (!hasWritten) writeKept(seen, write);
      },
    },
  );
  if (isExpiring(last)) await untilEnded(client, batches, last, { signal, isDone: () => false });
  return last;
}

async function logs(
  client: Client,
  target: StoredBatch,
  { follow, tail, container }: LogFlags,
): Promise<void> {
  const signal = interruption();
  const isDone = (seen: StoredBatch): boolean => isOver(seen) || !!seen.status?.startTime;
  const batch = follow ? await untilEnded(client, batches, target, { signal, isDone }) : target;
  const pod = await startedPod(client, batch);
  const write = (line: Buffer): void => void process.stdout.write(line);
  if (pod && follow && tail === undefined && !container)
    process.exitCode = Number(!(await copyOutput(client, batch, { signal, write })));
  else if (pod) {
    const log = await openLog(client, pod, {
      container: container ?? cliStatus(pod)?.name,
      follow,
      tailLines: tail,
      signal,
    });
    await pipeline(log, process.stdout, { end: false });
  } else if (batch.status?.output) {
    tell("The pod cannot be read, so this is the end of the output, from status.");
    writeKept(batch, write);
  } else throw new Error(`${batch.metadata.name} has no output (${standingOf(batch)})`);
}

function reasonOf({ status }: StoredBatch): string | undefined {
  return status?.conditions?.find(({ type }) => type === "Complete")?.reason;
}

export const batchWorkload: Workload<StoredBatch> = {
  resource: batches,
  controller: "batch",
  attend,
  exitCode: (batch) => (reasonOf(batch) === "InvalidSpec" ? 2 : Number(reasonOf(batch) !== "Completed")),
  describe: ({ status }) => [
    ...(status?.conditions ?? [])
      .filter(({ type }) => type === "Warning")
      .map(({ message }) => `warning: ${message}`),
    ...(status?.output ? ["", ...status.output.trimEnd().split("\n").map(printable)] : []),
  ],
  logs,
};
