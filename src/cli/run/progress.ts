import { miniClusters, type StoredMiniCluster } from "../../api/minicluster/kind.ts";
import { isFinal } from "../../api/minicluster/status.ts";
import type { Client } from "../../kube/client.ts";
import { hasStatus, messageOf } from "../../kube/errors.ts";
import { watch } from "../../kube/watch.ts";
import { isTrouble } from "../../minicluster/status/notices.ts";
import { paint, phaseStyle, tell } from "../terminal.ts";

export interface Following {
  signal: AbortSignal;
  onChange?: (cluster: StoredMiniCluster) => void;
  /** When to stop. At a final phase if unset. */
  isDone?: (cluster: StoredMiniCluster) => boolean;
}

/** Follows one MiniCluster. Resolves with how it was last seen: when done, when deleted, or on abort. */
export async function untilEnded(
  client: Client,
  cluster: StoredMiniCluster,
  following: Following,
): Promise<StoredMiniCluster> {
  const { signal, onChange, isDone = ({ status }): boolean => isFinal(status?.phase) } = following;
  const { namespace, name, uid } = cluster.metadata;
  let last = cluster;
  for await (const event of watch(client, miniClusters, {
    namespace,
    fieldSelector: `metadata.name=${name}`,
    signal,
  })) {
    if (event.type === "failed") {
      if (hasStatus(event.error, 401, 403, 404)) throw event.error;
      tell(`muster: ${messageOf(event.error)}; trying again`);
      continue;
    }
    const seen = event.type === "listed" ? event.objects[0] : event.object;
    if (seen?.metadata.uid !== uid || !seen) break;
    last = seen;
    onChange?.(seen);
    if (event.type === "deleted" || isDone(seen)) break;
  }
  return last;
}

/** Prints a line for each change of phase or message, and each warning that the input did not draw already. */
export function progressPrinter(startedAt: number): (cluster: StoredMiniCluster) => void {
  const warned = new Set<string>();
  let shown = "";
  return ({ metadata, status }) => {
    const warnings =
      status?.conditions
        ?.find(({ type }) => type === "Warning")
        ?.message.split(/; (?=spec\b|the |in the )/) ?? [];
    for (const warning of warnings.filter((text) => !/^spec\S*: /.test(text) && !warned.has(text))) {
      warned.add(warning);
      tell(`${metadata.name}: warning: ${warning}`);
    }
    if (!status?.phase || shown === `${status.phase} ${status.message}`) return;
    shown = `${status.phase} ${status.message}`;
    const elapsed = paint(
      "dim",
      `${((Date.now() - startedAt) / 1000).toFixed(1).padStart(5)}s`,
      process.stderr,
    );
    const phase = paint(
      isTrouble(status) ? "red" : phaseStyle(status.phase),
      status.phase.padEnd(9),
      process.stderr,
    );
    tell(`${elapsed}  ${metadata.name}  ${phase}  ${status.message}`);
  };
}
