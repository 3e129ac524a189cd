import type { Pod } from "../../../../agent/pod.ts";
import { isWritable } from "../../../../agent/system/files.ts";
import { poll, sleep } from "../../../../agent/system/loop.ts";
import type { Introduction } from "../../../../protocol/link.ts";

/** DNS may remember for 30 seconds that a name was missing, so it is not asked at once. */
const usualDelayMs = 2000;
const patienceMs = 45_000;

/**
 * The names of the nodes must resolve from the script's first line on. If the job's user may not put them in the hosts
 * file, the script waits for DNS. The pod that started last is the last that DNS learns of.
 */
export async function awaitHostNames(pod: Pod, members: Introduction[]): Promise<void> {
  if (members.length === 1 || isWritable(pod.settings.paths.hosts)) return;
  const { rank, address } = members.slice(1).toSorted((a, b) => b.startedAt - a.startedAt)[0]!;
  const name = `${pod.settings.name}-${rank}`;
  await sleep(usualDelayMs);
  if (
    !(await poll(
      async () => (await pod.resolve(`${name}.${pod.settings.domain}`)).includes(address),
      500,
      patienceMs,
    ))
  )
    pod.warn(
      `warning: DNS does not know the name ${name}, so programs that look up the nodes' names may fail`,
    );
}
