import { exec } from "../kube/exec.ts";
import { shellPrefixOf } from "../minicluster/api/exec.ts";
import type { StoredMiniCluster } from "../minicluster/api/minicluster.ts";
import { findRunningRank } from "../minicluster/cli/ranks.ts";
import { miniCluster } from "../minicluster/index.ts";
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
  const { pod } = await findRunningRank(client, cluster, flags.rank ?? 0);

  const isTerminal = process.stdin.isTTY && process.stdout.isTTY;
  const result = await exec(client, pod, {
    container: cluster.metadata.name,
    command: [...shellPrefixOf(cluster), ...(command.length > 0 ? command : ["/bin/bash"])],
    stdin: process.stdin,
    onStdout: (data) => process.stdout.write(data),
    onStderr: (data) => process.stderr.write(data),
    terminal: isTerminal ? forwardTerminalSize : undefined,
  }).finally(() => isTerminal && process.stdin.setRawMode(false));
  if (result.outcome !== "exited") throw new Error(result.message);
  process.exitCode = result.exitCode;
}
