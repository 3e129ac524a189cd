import type { Client } from "../../kube/client.ts";
import type { Pod } from "../../kube/objects.ts";
import { pods } from "../../kube/resources.ts";
import { labels, paths } from "../api/names.ts";
import { mainContainerStatus } from "../controller/status/ranks.ts";

/** The options of an exec that runs one of Muster's scripts in a pod's main container. */
export function podScript(
  pod: Pod,
  script: string,
  ...args: string[]
): { container: string; command: string[] } {
  return {
    container: pod.metadata.labels?.[labels.cluster] ?? "",
    command: ["/bin/bash", "-p", `${paths.entrypoint}/${script}`, ...args],
  };
}

export function isRunning(pod: Pod): boolean {
  return !!mainContainerStatus(pod)?.state?.running;
}

/** Whether a pod's main container still runs. It may, if the API server cannot be asked. */
export function mayBeRunning(client: Client, { metadata }: Pod): Promise<boolean> {
  return client.get(pods, metadata).then(
    (now) => !!now && now.metadata.uid === metadata.uid && isRunning(now),
    () => true,
  );
}
