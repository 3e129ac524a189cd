import type { Client } from "../../../kube/client.ts";
import type { TransferFlags } from "../../../terminal/view.ts";
import { type Fetched, fetchFrom, markFetched } from "../../../workspace/cli/results.ts";
import { findRecord } from "../../../workspace/cluster/wake.ts";
import { miniClusters, type StoredMiniCluster, storedSpecOf } from "../../api/minicluster.ts";
import { isFinal } from "../../api/status.ts";
import { type WorkspaceUse, worksOnClaim, workspaceOf } from "../../api/workspace.ts";

/** A MiniCluster's results in its workspace. */

export function storedWorkspaceOf(cluster: StoredMiniCluster): WorkspaceUse | undefined {
  return workspaceOf({ ...cluster, spec: storedSpecOf(cluster) });
}

/** The workspace of a job whose work has begun, if one was made and is still there. Reaching it makes none. */
export async function findWorkspace(
  client: Client,
  cluster: StoredMiniCluster,
): Promise<WorkspaceUse | undefined> {
  const use = storedWorkspaceOf(cluster);
  const { attempts, workspace, results } = cluster.status ?? {};
  // One that never came up has nothing, and may never answer.
  const wasNeverUp = !workspace && results === "lost";
  if (!use || !attempts || wasNeverUp || !(await findRecord(client, use.request))) return undefined;
  return { ...use, request: { ...use.request, pod: undefined } };
}

/** Downloads the results of a job that has ended. It resolves with nothing if no workspace has them. */
export async function fetchStored(
  client: Client,
  cluster: StoredMiniCluster,
  { to = ".", overwrite, picked }: TransferFlags & { picked: string[] },
  signal: AbortSignal,
): Promise<Fetched | undefined> {
  if (cluster.status?.results === "stored" && worksOnClaim(storedSpecOf(cluster)))
    return (await import("./on-claim.ts")).fetchFromClaim(
      client,
      cluster,
      { name: cluster.metadata.name, to, overwrite, picked },
      signal,
    );
  const use = cluster.status?.results === "downloaded" ? undefined : await findWorkspace(client, cluster);
  if (!use) return undefined;
  const { name, uid = "" } = cluster.metadata;
  const { download = [], step } = storedSpecOf(cluster).transfer ?? {};
  const fetched = await fetchFrom(
    { client, request: use.request, signal },
    {
      name,
      to,
      overwrite,
      run: use.run,
      jobs: [{ name, number: step?.attempt ?? 1 }],
      patterns: download,
      picked,
      isWholeRun: use.run.id === uid,
    },
  );
  if (fetched.isTaken && isFinal(cluster.status?.phase))
    await markFetched(client, miniClusters, cluster, "true");
  return fetched;
}
