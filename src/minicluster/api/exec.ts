import type { StoredMiniCluster } from "./minicluster.ts";
import { storedSpecOf } from "./minicluster.ts";
import { paths } from "./names.ts";
import { runtimeTraits } from "./runtimes.ts";

/** The words to put before a command that is run in a MiniCluster's pod, so that it can reach the runtime. */
export function execPrefixOf(cluster: StoredMiniCluster): string[] {
  const spec = storedSpecOf(cluster);
  const runtime = runtimeTraits[spec.runtime];
  return runtime.execPrefix?.(runtime.sharedVolume(spec).mountPath) ?? [];
}

/** Like `execPrefixOf`, and the command also has what the pod's hooks have exported, if the pod has an agent. */
export function shellPrefixOf(cluster: StoredMiniCluster): string[] {
  return [
    ...execPrefixOf(cluster),
    "/bin/sh",
    "-c",
    '[ -e "$0" ] && exec "$0" enter "$@"; exec "${@:-bash}"',
    paths.agent,
  ];
}
