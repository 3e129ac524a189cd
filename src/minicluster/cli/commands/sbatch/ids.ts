import { jobIdLabel } from "../../../../commands.ts";
import { backoffMs, pause } from "../../../../kube/backoff.ts";
import type { Client } from "../../../../kube/client.ts";
import { ignoring } from "../../../../kube/errors.ts";
import { configMaps } from "../../../../kube/resources.ts";
import { listJobs } from "./dependency.ts";

/** Hands out the numeric ids of a namespace's jobs, from a counter in a ConfigMap. */

const counterName = "muster-job-ids";
/** Slurm's highest id, which scripts may rely on. */
const highestId = 67_043_328;
const mostTries = 100;

/**
 * Where a new counter starts. The minutes since 2026 make it unlikely that an id is repeated by another namespace, or
 * after the counter was deleted, so that output files in one folder keep apart.
 */
async function firstId(client: Client, namespace: string): Promise<number> {
  const minutes = Math.floor((Date.now() - Date.UTC(2026, 0)) / 60_000);
  // An array may have taken up to 1,000 ids from its own on.
  const taken = (await listJobs(client, namespace)).map(
    ({ kind, metadata }) => Number(metadata.labels?.[jobIdLabel]) + (kind === "Scenario" ? 1000 : 1) || 1,
  );
  return Math.max(1, minutes, ...taken);
}

/** Reserves `count` ids in a row, and resolves with the first. */
export async function reserveIds(client: Client, namespace: string, count: number): Promise<number> {
  const metadata = { namespace, name: counterName };
  for (let tries = 1; tries <= mostTries; tries++) {
    const counter = await client.get(configMaps, metadata);
    const stored = counter?.data?.next ?? "";
    const next = /^[1-9]\d*$/.test(stored) ? Number(stored) : await firstId(client, namespace);
    const id = next + count - 1 > highestId ? 1 : next;
    const data = { next: String(id + count) };
    // Either write fails with 409 if another command has got there first.
    const write = counter
      ? client.replace(configMaps, { ...counter, data })
      : client.create(configMaps, { metadata, data });
    if (await write.catch(ignoring(409))) return id;
    await pause(backoffMs(tries, 10, 500));
  }
  throw new Error(`no job id could be reserved, since others keep changing the ConfigMap ${counterName}`);
}
