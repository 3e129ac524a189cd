import { checkers } from "../kinds.ts";
import { load } from "../manifests/load.ts";
import { readSources } from "../manifests/sources.ts";
import { print, printStderr } from "../terminal/terminal.ts";
import { addressOf } from "../terminal/view.ts";

export async function validate(paths: string[]): Promise<void> {
  for (const { checked, object, place } of load(checkers, await readSources(paths), {
    warnForKubectl: true,
  })) {
    if (checked) print(`${addressOf(checked.resource, object)} is valid`);
    else printStderr(`${place}: passed over a ${object.kind}`);
  }
}
