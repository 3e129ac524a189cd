import { inFlux } from "../api/minicluster/in-flux.ts";
import { type StoredMiniCluster, spec } from "../api/minicluster/kind.ts";
import { exec } from "../kube/exec.ts";
import { planFor } from "../minicluster/plan.ts";
import { mainStatus } from "../minicluster/status/ranks.ts";
import { type ConnectionFlags, connect } from "./connection.ts";
import { findRank } from "./minicluster/ranks.ts";
import { miniClusterWorkload } from "./minicluster/workload.ts";
import { findTarget } from "./target.ts";
import { standingOf } from "./workload.ts";

function followWindow(resize: (columns: number, rows: number) => void): void {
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
  const cluster = (await findTarget(client, namespace, target, [miniClusterWorkload]))
    .object as StoredMiniCluster;
  const { pod, index } = await findRank(client, cluster, flags.rank ?? 0);
  if (!mainStatus(pod)?.state?.running)
    throw new Error(`rank ${index} is not running (${standingOf(cluster)})`);
  const { base, name } = planFor({ ...cluster, spec: spec.parse(cluster.spec) });
  const isTerminal = process.stdin.isTTY && process.stdout.isTTY;
  const result = await exec(client, pod, {
    container: name,
    command: inFlux(base, command.length > 0 ? command : ["/bin/bash"]),
    stdin: process.stdin,
    onStdout: (data) => process.stdout.write(data),
    onStderr: (data) => process.stderr.write(data),
    terminal: isTerminal ? followWindow : undefined,
  }).finally(() => isTerminal && process.stdin.setRawMode(false));
  if (result.outcome !== "exited") throw new Error(result.message);
  process.exitCode = result.exitCode;
}
