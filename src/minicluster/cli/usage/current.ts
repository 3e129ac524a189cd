import { PassThrough } from "node:stream";
import type { Client } from "../../../kube/client.ts";
import { exec } from "../../../kube/exec.ts";
import { encodeFrame } from "../../../protocol/frames.ts";
import { parseReport } from "../../../protocol/report.ts";
import type { UsageAnswer } from "../../../protocol/usage.ts";
import type { StoredMiniCluster } from "../../api/minicluster.ts";
import { isFinal } from "../../api/status.ts";
import type { Usage } from "../../api/usage.ts";
import { leadOf } from "../../controller/status/ranks.ts";
import { addUsage, usageIn, usageOf } from "../../controller/status/usage.ts";
import { agentCommand, bridgeReader, isRunning } from "../pod-agent.ts";
import { listRanks } from "../ranks.ts";

/** What the work has used so far. Status lacks the figures of a lead that still runs, so that lead is asked. */
export async function currentUsage(client: Client, cluster: StoredMiniCluster): Promise<Usage | undefined> {
  const { phase, usage } = cluster.status ?? {};
  if (isFinal(phase)) return usage;
  const ranks = await listRanks(client, cluster);
  const [known, lead] = [usageOf(usage, ranks), leadOf(ranks)?.pod];
  if (!lead || !isRunning(lead)) return known;
  const [stdin, parse] = [new PassThrough(), bridgeReader<UsageAnswer>()];
  let text = "";
  stdin.write(encodeFrame({ type: "usage" }));
  await exec(client, lead, {
    ...agentCommand(lead, "bridge"),
    stdin,
    onStdout: (data) => {
      text = parse(data)[0]?.text ?? text;
      if (text) stdin.end();
    },
    onStderr: () => undefined,
    signal: AbortSignal.timeout(20_000),
  });
  return addUsage(known, usageIn(parseReport(text)));
}
