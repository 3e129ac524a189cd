import { load } from "./manifests/load.ts";
import { readSources } from "./manifests/sources.ts";
import { print, tell } from "./terminal.ts";
import { addressOf } from "./workload.ts";

export async function validate(paths: string[]): Promise<void> {
  for (const { ours, object, place } of load(await readSources(paths), tell)) {
    if (ours) print(`${addressOf(ours.resource, object)} is valid`);
    else tell(`${place}: passed over a ${object.kind}`);
  }
}
