import type { Client } from "../../kube/client.ts";
import { ignoring, messageOf } from "../../kube/errors.ts";
import { openLog } from "../../kube/logs.ts";
import type { Pod } from "../../kube/objects.ts";
import { configMaps, pods } from "../../kube/resources.ts";
import { awaitRequestedRun, describeRuns, latestRun } from "../../repeat/view.ts";
import { shortName } from "../../schema/fields.ts";
import { copyLog, type Sink } from "../../terminal/copy-log.ts";
import { interruptSignal } from "../../terminal/interrupt.ts";
import { followProgress, watchUntil } from "../../terminal/progress.ts";
import { copyTo, printable, printStderr } from "../../terminal/terminal.ts";
import {
  describeStatus,
  type FollowOptions,
  hasFinished,
  isObserved,
  type LogFlags,
  type View,
} from "../../terminal/view.ts";
import { batches, reasonOf, revisionOf, type StoredBatch } from "../api/batch.ts";
import { labels } from "../api/names.ts";
import { isParent } from "../api/spec.ts";
import { resourcesOf } from "../controller/children.ts";
import { cliStatus, firstPodOf } from "../controller/phase.ts";

/** Finds a Batch's pod, if its Infinispan CLI has started and the user may list pods. */
async function startedPod(client: Client, { metadata, status }: StoredBatch): Promise<Pod | undefined> {
  const labelSelector = `${labels.batch}=${shortName(metadata.name)}`;
  const found = status?.startTime
    ? await client.list(pods, { namespace: metadata.namespace, labelSelector }).catch(ignoring(403))
    : [];
  return firstPodOf(status?.jobUID, found ?? []);
}

/** Follows the log to its end. Resolves with whether all of it was copied. */
async function copyOutput(client: Client, batch: StoredBatch, sink: Sink): Promise<boolean> {
  const pod = await startedPod(client, batch);
  return !!pod && copyLog(client, pod, cliStatus(pod)?.name ?? "", sink);
}

function writeOutputFromStatus({ status }: StoredBatch, write: (line: Buffer) => void): void {
  for (const line of status?.output?.split(/(?<=\n)/) ?? []) write(Buffer.from(line));
}

async function follow(batch: StoredBatch, options: FollowOptions): Promise<StoredBatch> {
  const { client, signal, isOneOfMany } = options;
  const prefix = Buffer.from(isOneOfMany ? `${batch.metadata.name}: ` : "");
  let hasWritten = false;
  const write = (line: Buffer): void => {
    hasWritten = true;
    process.stdout.write(Buffer.concat([prefix, line]));
  };
  let copying: Promise<unknown> | undefined;
  const onChange = (seen: StoredBatch): void => {
    options.onChange(seen);
    if (seen.status?.startTime)
      copying ??= copyOutput(client, seen, { signal, write }).catch((error: unknown) =>
        printStderr(`muster: ${messageOf(error)}`),
      );
  };
  const isExpiring = ({ spec, status }: StoredBatch): boolean =>
    spec?.ttlSecondsAfterFinished === 0 && !!status?.completionTime;
  const last = await followProgress(
    batches,
    batch,
    { ...options, onChange: (seen) => onChange(seen as StoredBatch) },
    {
      // The Infinispan operator may write a final phase before Muster has written its own result, so this
      // waits for `completionTime`.
      isDone: (seen) =>
        hasFinished(seen) && (!!seen.status?.completionTime || !seen.status?.observedGeneration),
      showResult: async (seen) => {
        if (hasFinished(seen)) await copying;
        if (!hasWritten) writeOutputFromStatus(seen, write);
      },
    },
  );
  if (isExpiring(last)) await watchUntil(client, batches, last, { signal, isDone: () => false });
  return last;
}

/** Follows a parent until it is up to date. With `rerunOnChange`, that takes the run of its present spec and script. */
async function followParent(batch: StoredBatch, options: FollowOptions): Promise<StoredBatch> {
  const { client, signal } = options;
  const { metadata, spec, status: before } = batch;
  if (!spec?.rerunOnChange || spec.suspend)
    return followProgress(batches, batch, options, { isDone: isObserved });
  const name = spec.configMap;
  const script = name ? await client.get(configMaps, { ...metadata, name }).catch(ignoring(403)) : undefined;
  const revision = name && !script ? undefined : revisionOf(batch, script);
  const { parent, run } = await awaitRequestedRun(
    batches,
    batch,
    options,
    ({ lastRevision }) =>
      !!lastRevision && (!revision || lastRevision === revision || lastRevision !== before?.lastRevision),
  );
  if (!run) return parent;
  if (hasFinished(run))
    printStderr(
      `${metadata.name} is unchanged since ${run.metadata.name} ran. \`muster trigger\` runs it again.`,
    );
  const ended = await follow(run, options);
  const isDone = ({ status }: StoredBatch): boolean =>
    !status?.runs?.some((each) => each.name === run.metadata.name && !each.completionTime);
  const latest = await watchUntil(client, batches, parent, { signal, isDone });
  return ended.status?.phase === "Failed" ? ended : latest;
}

async function logs(
  client: Client,
  named: StoredBatch,
  { follow, tail, container }: LogFlags,
): Promise<void> {
  const target = isParent(named.spec) ? await latestRun(client, batches, named, follow) : named;
  const signal = interruptSignal();
  const isDone = (seen: StoredBatch): boolean => hasFinished(seen) || !!seen.status?.startTime;
  const batch = follow ? await watchUntil(client, batches, target, { signal, isDone }) : target;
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
    await copyTo(process.stdout, log);
  } else if (batch.status?.output) {
    printStderr("The pod cannot be read, so this is the end of the output, from status.");
    writeOutputFromStatus(batch, write);
  } else throw new Error(`${batch.metadata.name} has no output (${describeStatus(batch)})`);
}

export const batchView: View<StoredBatch> = {
  resource: batches,
  follow: (batch, options) => (isParent(batch.spec) ? followParent : follow)(batch, options),
  hasRuns: ({ spec }) => isParent(spec),
  canSuspend: true,
  demand: ({ spec = {} }) => ({ pods: 1, containers: [resourcesOf(spec)] }),
  timing: (batch) => {
    const cause = reasonOf(batch);
    return cause === "Connecting"
      ? { state: "waiting", cause, waitingSince: batch.status?.startTime }
      : { cause };
  },
  exitCode: (batch) => (reasonOf(batch) === "InvalidSpec" ? 2 : Number(reasonOf(batch) !== "Completed")),
  describe: ({ metadata, spec, status }, _pods, now) => [
    ...(isParent(spec) ? describeRuns(batches, { metadata, status }, now) : []),
    ...(status?.conditions ?? [])
      .filter(({ type }) => type === "Warning")
      .map(({ message }) => `warning: ${printable(message)}`),
    ...(status?.output ? ["", ...status.output.trimEnd().split("\n").map(printable)] : []),
  ],
  logs,
};
