import type { Pod } from "../../../../agent/pod.ts";
import { isWritable, readText, writeFile } from "../../../../agent/system/files.ts";
import { orNothing } from "../../../../agent/system/host.ts";
import { poll, sleep } from "../../../../agent/system/loop.ts";
import type { Introduction } from "../../../../protocol/link.ts";

/** Makes the names of the nodes resolve from the script's first line on. DNS learns of a new pod only after some seconds. */

const mark = "# A pod of this job";
/** DNS may remember for 30 seconds that a name was missing, so it is not asked at once. */
const usualDelayMs = 2000;
const patienceMs = 45_000;

export function hostLinesOf({ settings: { name } }: Pod, members: Introduction[]): string {
  return members.map(({ rank, address }) => `${address}\t${name}-${rank}\t${mark}\n`).join("");
}

/** Replaces an earlier attempt's lines in the pod's hosts file, if the job's user may write that. It is a mount, so it is written in place. */
export function writeHostLines({ settings: { paths, name }, rank }: Pod, all: string): void {
  const others = readText(paths.hosts)
    ?.split("\n")
    .filter((line) => line && !line.endsWith(mark));
  // With a second line for the pod itself, `hostname -i` would print its address twice.
  const own = `${name}-${rank}`;
  const isListed = others?.some((line) => line.split(/\s+/).includes(own));
  const lines = isListed ? all.replace(new RegExp(`^.*\\t${own}\\t.*\\n`, "m"), "") : all;
  if (others) orNothing(() => writeFile(paths.hosts, `${others.join("\n")}\n${lines}`));
}

/** Otherwise the script must wait for DNS. The pod that started last is the last that DNS learns of. */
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
