import type { Client } from "./client.ts";
import { ignoring } from "./errors.ts";
import type { Unstructured } from "./objects.ts";
import { groupPath, type Resource, resource } from "./resources.ts";

interface ResourceList {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

/** Looks a kind up with API discovery. Resolves with `undefined` if the server does not serve it. */
export async function discover(
  client: Client,
  apiVersion: string,
  kind: string,
): Promise<{ resource: Resource<Unstructured>; namespaced: boolean } | undefined> {
  const list = await client.transport
    .json<ResourceList>({ path: groupPath(apiVersion) })
    .catch(ignoring(404));
  const found = list?.resources.find((entry) => entry.kind === kind && !entry.name.includes("/"));
  return found && { resource: resource(apiVersion, kind, found.name), namespaced: found.namespaced };
}
