import { load } from "./manifests/load.ts";
import { readSources } from "./manifests/sources.ts";
import { print, tell } from "./terminal.ts";

export async function validate(paths: string[]): Promise<void> {
  for (const { cluster, object, place } of load(await readSources(paths), tell)) {
    if (cluster) print(`minicluster/${object.metadata.name ?? object.metadata.generateName} is valid`);
    else tell(`${place}: passed over a ${object.kind}`);
  }
}
