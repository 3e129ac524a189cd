import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import type { ConfigMap } from "../../kube/objects.ts";
import { configMaps } from "../../kube/resources.ts";
import { holdPrefix, type Run, type Source } from "../../protocol/workspace/calls.ts";
import type { WorkspaceClient } from "../../protocol/workspace/client.ts";
import type { TransferFlags } from "../../terminal/view.ts";
import { findUpload } from "../../transfer/pack.ts";
import { runResources, sourcesPrefix, uploadedPrefix, type WorkspaceRequest } from "../api/names.ts";
import { findRecord } from "../cluster/wake.ts";
import { type Access, withWorkspace } from "./connect.ts";
import { requireFit, sendOwnUpload, sendUpload } from "./upload.ts";

/** Gives a run its upload through its workspace. */

/** A run that began this lately may be missing from the list of those that exist. */
const graceSeconds = 10;

/** The UID of the run that a file of the record is about, if it is about one. */
function runOf(file: string): string | undefined {
  const isOfRun = [holdPrefix, uploadedPrefix, sourcesPrefix].some((prefix) => file.startsWith(prefix));
  return isOfRun ? file.split(".")[1] : undefined;
}

/** Pairs each of these runs with the predecessors whose files it is to start with. */
function awaitedIn(record: ConfigMap | undefined, runs: string[]): [string, Source][] {
  return Object.entries(record?.data ?? {})
    .filter(([file]) => file.startsWith(sourcesPrefix) && runs.includes(runOf(file)!))
    .flatMap(([file, text]) =>
      (JSON.parse(text) as Source[]).map((source): [string, Source] => [runOf(file)!, source]),
    );
}

/** Forgets the runs that have been deleted. Their files stay in a lasting workspace, but not their logs and older versions. */
export async function prune(
  client: Client,
  request: WorkspaceRequest,
  workspace: WorkspaceClient,
): Promise<void> {
  const { namespace } = request;
  const [record, listedAt] = [await findRecord(client, request), Date.now()];
  const lists = await Promise.all(
    Object.values(runResources).map((resource) =>
      client
        .list(resource, { namespace, metadataOnly: true })
        .catch(ignoring(404))
        .then((list) => list ?? []),
    ),
  ).catch(ignoring(403));
  if (!lists || !record) return;
  const keep = lists.flat().map(({ metadata }) => metadata.uid ?? "");
  // A predecessor that the lists lack may have been noted since the record was read.
  const awaited = request.isShared ? awaitedIn(await findRecord(client, request), keep) : undefined;
  await workspace.call("prune", { keep, awaited, seconds: graceSeconds + (Date.now() - listedAt) / 1000 });
  const stale = Object.keys(record.data ?? {}).filter((key) => runOf(key) && !keep.includes(runOf(key)!));
  if (stale.length > 0)
    await client
      .patch(configMaps, record.metadata, { data: Object.fromEntries(stale.map((key) => [key, null])) })
      .catch(ignoring(403, 404));
}

/** Sends the files, and then tells the controller that the run's jobs may start. Resolves with the upload's digest. */
export async function supplyRun(
  access: Access,
  run: Run,
  flags: TransferFlags,
  triesLeft = 1,
): Promise<string> {
  const { upload = [], overwrite } = flags;
  const { client, request } = access;
  const { record, digest } = await withWorkspace(access, async (workspace) => {
    const found = await findRecord(client, request);
    if (!request.owner || request.isShared) await prune(client, request, workspace);
    const files = await findUpload(upload, { isQuiet: true, overwrite, mayReuse: true });
    requireFit(files);
    const digest = await (request.isShared
      ? sendOwnUpload(workspace, request.name, files, run)
      : sendUpload(workspace, request.name, files, { run }));
    return { record: found, digest };
  });
  const patch = { metadata: { uid: record?.metadata.uid }, data: { [uploadedPrefix + run.id]: "" } };
  const isNoted =
    record &&
    (await client
      .patch(configMaps, record.metadata, patch, { metadataOnly: true })
      .catch(ignoring(404, 409, 422)));
  if (isNoted) return digest;
  // A shared workspace can go with its last job just as this one arrives. The next try makes another.
  if (!request.isShared || triesLeft === 0)
    throw new Error(`the workspace ${request.name} was deleted during the upload`);
  return supplyRun(access, run, flags, triesLeft - 1);
}
