import { execPrefixOf } from "../kinds/minicluster/api/exec.ts";
import { type StoredMiniCluster } from "../kinds/minicluster/api/minicluster.ts";
import { findRank } from "../kinds/minicluster/cli/ranks.ts";
import { mainContainerStatus } from "../kinds/minicluster/controller/status/ranks.ts";
import { miniCluster } from "../kinds/minicluster/index.ts";
import { exec } from "../kube/exec.ts";
import { describeStatus } from "../terminal/view.ts";
import { type ConnectionFlags, connect } from "./connection.ts";
import { findTarget } from "./target.ts";

function forwardTerminalSize(resize: (columns: number, rows: number) => void): void {
  const update = (): void => resize(process.stdout.columns, process.stdout.rows);
  process.stdin.setRawMode(true);
  process.stdout.on("resize", update);
  update();
}

export async function shell(
  target: string,
  command: string[],
  flags: ConnectionFlags & { rank?: number },
): Promise<void> {
  const { client, namespace } = connect(flags);
  const cluster = (await findTarget(client, namespace, target, [miniCluster])).object as StoredMiniCluster;
  const { pod, index } = await findRank(client, cluster, flags.rank ?? 0);
  if (!mainContainerStatus(pod)?.state?.running)
    throw new Error(`rank ${index} is not running (${describeStatus(cluster)})`);

  const isTerminal = process.stdin.isTTY && process.stdout.isTTY;
  const result = await exec(client, pod, {
    container: cluster.metadata.name,
    command: [...execPrefixOf(cluster), ...(command.length > 0 ? command : ["/bin/bash"])],
    stdin: process.stdin,
    onStdout: (data) => process.stdout.write(data),
    onStderr: (data) => process.stderr.write(data),
    terminal: isTerminal ? forwardTerminalSize : undefined,
  }).finally(() => isTerminal && process.stdin.setRawMode(false));
  if (result.outcome !== "exited") throw new Error(result.message);
  process.exitCode = result.exitCode;
}
