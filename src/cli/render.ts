import type { Child } from "../controller/children.ts";
import { checkers, kinds } from "../kinds.ts";
import type { Secret } from "../kube/objects.ts";
import { secrets } from "../kube/resources.ts";
import { type LoadedObject, load, neighboursOf } from "../manifests/load.ts";
import { readSources } from "../manifests/sources.ts";
import { type Format, serializeAll } from "../terminal/serialize.ts";
import { print, printStderr } from "../terminal/terminal.ts";

interface Flags {
  namespace?: string;
  clusterDomain?: string;
  output: Format;
}

function maskSecrets({ kind: { apiVersion, kind }, object }: Child): object {
  if (kind !== secrets.kind) return { apiVersion, kind, ...object };
  const stringData = Object.fromEntries(
    Object.keys((object as Secret).stringData ?? {}).map((key) => [key, "(masked)"]),
  );
  return { apiVersion, kind, ...object, stringData };
}

/**
 * The objects that the controller would create for a manifest. The result is `undefined` for a kind whose
 * children depend on what is in the cluster.
 */
export async function childrenFor(
  loaded: LoadedObject,
  { namespace, clusterDomain }: Omit<Flags, "output">,
  all: LoadedObject[] = [],
): Promise<Child[] | undefined> {
  const { checked } = loaded;
  if (!checked) return [];
  const { resource, parsed } = checked;
  const metadata = { ...parsed.metadata, namespace: parsed.metadata.namespace || namespace || "default" };
  const renderer = await kinds.find(({ api }) => api.resource === resource)?.loadRenderer?.();
  return renderer?.({ ...parsed, metadata }, { clusterDomain, others: neighboursOf(loaded, all) });
}

export async function render(paths: string[], flags: Flags): Promise<void> {
  const children: Child[] = [];
  const all = load(checkers, await readSources(paths), { namespace: flags.namespace });
  for (const loaded of all) {
    const found = await childrenFor(loaded, flags, all);
    if (found) children.push(...found);
    else
      printStderr(
        `${loaded.place}: passed over a ${loaded.object.kind}, whose children depend on what is in the cluster`,
      );
  }
  print(serializeAll(children.map(maskSecrets), flags.output));
}
