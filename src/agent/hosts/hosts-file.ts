import { givenHostNames } from "../../protocol/host-names.ts";
import { podLinesName } from "../helpers/ssh.ts";
import type { Pod } from "../pod.ts";
import { readText, writeFile } from "../system/files.ts";
import { orNothing } from "../system/host.ts";

/** Makes the pods' names resolve as an attempt begins. DNS learns of a new pod only after some seconds, and never of `network.hostNames`. */

const mark = "# A pod of this job";

/** `a.b.c` gives `.a`, `.a.b` and `.a.b.c`. */
function suffixesOf(domain: string): string[] {
  const labels = domain.split(".");
  return labels.map((_, at) => `.${labels.slice(0, at + 1).join(".")}`);
}

/**
 * A pod's first line has its own name, with the name that it calls itself by before that. A given name also has a line
 * for each form in which DNS knows a pod, and a Service. musl reads no line of more than 511 characters.
 */
function linesOf({ settings, state }: Pod, addresses: string[]): string[] {
  const searched = state.environment.LOCALDOMAIN?.split(" ") ?? [];
  const domain = searched.find((each) => each.startsWith(settings.domain)) ?? settings.domain;
  const suffixes = [...suffixesOf(domain), ...suffixesOf(domain.slice(domain.indexOf(".") + 1))];
  const given = givenHostNames(settings);
  return addresses.flatMap((address, rank) => {
    const [own, [first, ...others] = []] = [`${settings.name}-${rank}`, given[rank]];
    const qualified = given[rank]?.flatMap((name) => suffixes.map((suffix) => name + suffix)) ?? [];
    return [first ? `${first} ${own} ${own}.${domain}` : own, ...others, ...qualified].map(
      (names) => `${address}\t${names}\t${mark}`,
    );
  });
}

/** Replaces an earlier attempt's lines in the pod's hosts file, if the job's user may write that. It is a mount, so it is written in place. */
export function writeHostsFile(pod: Pod, addresses: string[]): void {
  const { name, paths, hostNames } = pod.settings;
  const isOfThisPod = (line: string): boolean => line.split(/\s+/).includes(`${name}-${pod.rank}`);
  const earlier = readText(paths.hosts)
    ?.split("\n")
    .filter((line) => line && !line.endsWith(mark));
  if (!earlier) return;
  const lines = linesOf(pod, addresses);
  writeFile(`${pod.stateFolder}/${podLinesName}`, lines.join("\n"));
  // With the kubelet's line for this pod and ours, `hostname -i` would print the address twice.
  const all =
    hostNames || !earlier.some(isOfThisPod)
      ? [...earlier.filter((line) => !isOfThisPod(line)), ...lines]
      : [...earlier, ...lines.filter((line) => !isOfThisPod(line))];
  orNothing(() => writeFile(paths.hosts, `${all.join("\n")}\n`));
}
