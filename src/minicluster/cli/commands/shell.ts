import type { Services } from "../../../commands.ts";
import { exec } from "../../../kube/exec.ts";
import type { ConnectionFlags } from "../../../terminal/options.ts";
import { shellPrefixOf } from "../../api/exec.ts";
import { miniClusters } from "../../api/minicluster.ts";
import { awaitPodsAfterUpload, findRunningRank } from "../ranks.ts";
import { withSurveys } from "../tasks/surveys.ts";

function forwardTerminalSize(resize: (columns: number, rows: number) => void): void {
  const update = (): void => resize(process.stdout.columns, process.stdout.rows);
  process.stdin.setRawMode(true);
  process.stdout.on("resize", update);
  update();
}

export async function shell(
  services: Services,
  target: string,
  command: string[],
  flags: ConnectionFlags & { rank?: number; task?: number },
): Promise<void> {
  const { client, object } = await services.find(miniClusters, target, flags);
  const cluster = await awaitPodsAfterUpload(client, object);
  const { task, rank = 0 } = flags;
  const index =
    task === undefined ? rank : await withSurveys(client, cluster, (surveys) => surveys.rankOfTask(task));
  const { pod } = await findRunningRank(client, cluster, index);

  const isTerminal = process.stdin.isTTY && process.stdout.isTTY;
  const result = await exec(client, pod, {
    container: cluster.metadata.name,
    command: [...shellPrefixOf(cluster), ...command],
    stdin: process.stdin,
    onStdout: (data) => process.stdout.write(data),
    onStderr: (data) => process.stderr.write(data),
    terminal: isTerminal ? forwardTerminalSize : undefined,
  }).finally(() => isTerminal && process.stdin.setRawMode(false));
  if (result.outcome !== "exited") throw new Error(result.message);
  process.exitCode = result.exitCode;
}
