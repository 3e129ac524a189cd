import { runtimes } from "../runtimes/index.ts";
import type { StoredMiniCluster } from "./minicluster.ts";
import { storedSpecOf } from "./minicluster.ts";

/** The words to put before a command that is run in a MiniCluster's pod, so that it can reach the runtime. */
export function execPrefixOf(cluster: StoredMiniCluster): string[] {
  const spec = storedSpecOf(cluster);
  const runtime = runtimes[spec.runtime];
  return (
    runtime.execPrefix?.(runtime.sharedVolume(spec).mountPath) ?? ["/bin/bash", "-c", 'exec "$@"', "muster"]
  );
}
