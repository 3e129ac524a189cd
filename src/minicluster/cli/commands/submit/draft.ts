import { join } from "shlex";
import type { RunFlags, Services } from "../../../../commands.ts";
import { pause } from "../../../../kube/backoff.ts";
import { examine, type LoadedObject } from "../../../../manifests/load.ts";
import { InputError } from "../../../../terminal/errors.ts";
import { type Format, serialize, serializeAll } from "../../../../terminal/serialize.ts";
import { print, printable, printStderr } from "../../../../terminal/terminal.ts";
import { queueOf } from "../../../api/kueue.ts";
import type { MiniCluster } from "../../../api/minicluster.ts";
import { annotations } from "../../../api/names.ts";
import { type Demands, demandsOf } from "./namespace.ts";

/** What both `submit` and `sbatch` do with the manifest that they have drafted. */

type Flags = RunFlags & { dryRun?: boolean; output?: Format };

/** Checks a draft as `run` checks a file. It has no lines to point to, so problems are named by their fields. */
export function check(
  { checkers }: Services,
  draft: object,
  { namespace }: Flags,
  { isFinal }: { isFinal: boolean },
): LoadedObject {
  const source = { name: "submit", text: JSON.stringify(draft) };
  const { objects, diagnostics } = examine(checkers, [source], { namespace });
  const [loaded] = objects;
  if (!loaded || diagnostics.some(({ severity }) => severity === "error"))
    throw new InputError(diagnostics.map(({ message }) => message).join("\n"));
  for (const { message } of isFinal ? diagnostics : []) printStderr(`muster: warning: ${message}`);
  return { ...loaded, place: "submit" };
}

/**
 * Reads what the namespace demands of pods. A dry run needs no cluster, so it goes on if the cluster is missing or slow
 * to answer.
 */
export async function findDemands(
  services: Services,
  cluster: MiniCluster,
  flags: Flags,
): Promise<Demands | undefined> {
  const read = async (): Promise<Demands> => {
    const { client, namespace } = services.connect(flags);
    return demandsOf(client, cluster.metadata.namespace ?? namespace, queueOf(cluster));
  };
  if (flags.dryRun) return Promise.race([read().catch(() => undefined), pause(3000).then(() => undefined)]);
  await services.bootIfAsked(flags);
  return read();
}

/** Prints the manifest. The files to upload and download are no part of it, so a comment gives their flags. */
export function printManifest(
  objects: LoadedObject[],
  { output = "yaml", upload = [], download = [], workspace }: Flags,
): void {
  const words = [
    ...upload.flatMap((path) => ["--upload", path]),
    ...download.flatMap((each) => ["--download", each]),
    ...(workspace ? ["--workspace", workspace] : []),
  ];
  const hint = `Run it with: muster run FILE ${join(words)}`;
  if (words.length > 0 && output === "yaml") print(`# ${printable(hint)}`);
  else if (words.length > 0) printStderr(hint);
  const manifests = objects.map(({ object }) => object);
  const text = manifests.length === 1 ? serialize(manifests[0], output) : serializeAll(manifests, output);
  print(
    text
      .replace(/^ {2}tasks: 0$/m, "$& # one in each pod")
      .replace(
        `${annotations.defaultRuntime}: "true"\n`,
        (line) => `${line.trimEnd()} # under plain, an MPI program fails\n`,
      ),
  );
}
