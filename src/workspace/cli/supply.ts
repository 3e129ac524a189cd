import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { configMaps } from "../../kube/resources.ts";
import { holdPrefix, type Run } from "../../protocol/workspace/calls.ts";
import type { WorkspaceClient } from "../../protocol/workspace/client.ts";
import type { TransferFlags } from "../../terminal/view.ts";
import { findUpload } from "../../transfer/pack.ts";
import { objectNameOf, runResources, uploadedPrefix, type WorkspaceRequest } from "../api/names.ts";
import { findRecord } from "../cluster/wake.ts";
import { type Access, withWorkspace } from "./connect.ts";
import { requireFit, sendUpload } from "./upload.ts";

/** Gives a run its upload through its workspace. */

/** A run that began this lately may be missing from the list of those that exist. */
const graceSeconds = 10;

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
  await workspace.call("prune", { keep, seconds: graceSeconds + (Date.now() - listedAt) / 1000 });
  const stale = Object.keys(record.data ?? {}).filter((key) =>
    [holdPrefix, uploadedPrefix].some(
      (prefix) => key.startsWith(prefix) && !keep.includes(key.slice(prefix.length)),
    ),
  );
  if (stale.length > 0)
    await client
      .patch(configMaps, record.metadata, { data: Object.fromEntries(stale.map((key) => [key, null])) })
      .catch(ignoring(403, 404));
}

/** Sends the files, and then tells the controller that the run's jobs may start. */
export async function supplyRun(
  access: Access,
  run: Run,
  { upload = [], overwrite }: TransferFlags,
): Promise<void> {
  const { client, request } = access;
  await withWorkspace(access, async (workspace) => {
    if (!request.owner) await prune(client, request, workspace);
    const files = await findUpload(upload, { isQuiet: true, overwrite, mayReuse: true });
    requireFit(files);
    await sendUpload(workspace, request.name, files, { run });
  });
  const record = { namespace: request.namespace, name: objectNameOf(request.name) };
  await client.patch(configMaps, record, { data: { [uploadedPrefix + run.id]: "" } }, { metadataOnly: true });
}
