import { runtimes } from "../runtimes/index.ts";
import type { StoredMiniCluster } from "./minicluster.ts";
import { storedSpecOf } from "./minicluster.ts";
import { paths } from "./names.ts";

/** The words to put before a command that is run in a MiniCluster's pod, so that it can reach the runtime. */
export function execPrefixOf(cluster: StoredMiniCluster): string[] {
  const spec = storedSpecOf(cluster);
  const runtime = runtimes[spec.runtime];
  return (
    runtime.execPrefix?.(runtime.sharedVolume(spec).mountPath) ?? ["/bin/bash", "-c", 'exec "$@"', "muster"]
  );
}

/** The same, and the command also has what the pod's hooks have exported. The first release's pods cannot give that. */
export function shellPrefixOf(cluster: StoredMiniCluster): string[] {
  const enter = '[[ ! -e $0 ]] || exec /bin/bash -p "$0" "$@"; exec "$@"';
  return [...execPrefixOf(cluster), "/bin/bash", "-pc", enter, `${paths.entrypoint}/enter.sh`];
}
