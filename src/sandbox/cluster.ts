import { join } from "node:path";
import { awaitAll } from "../controller/await-all.ts";
import { installCrds } from "../install/crds.ts";
import { Client } from "../kube/client.ts";
import { copyImages, importOciLayout } from "./containerd.ts";
import { sendNodeRequest } from "./node-control.ts";
import { apiServerReady, namespaceReady, nodeReady } from "./readiness.ts";
import { nodesOf } from "./settings.ts";
import type { State } from "./state.ts";
import { defaultClass, storageClasses } from "./storage/class.ts";

export async function withClient(
  { settings }: State,
  use: (client: Client) => Promise<unknown>,
): Promise<void> {
  const client = Client.connect({ kubeconfig: join(settings.folder, "kubeconfig"), env: {} });
  await use(client).finally(() => client.close());
}

/** Starts the nodes, each with the images of an OCI layout. Only the first node has to unpack them. */
async function startNodes(state: State, layout: string | undefined): Promise<void> {
  const [first, ...others] = nodesOf(state.settings);
  if (!first || !layout) return;
  if (others.length === 0) return importOciLayout(state, first, layout);
  await sendNodeRequest(state, { node: first.name, action: "start" });
  await importOciLayout(state, first, layout);
  await sendNodeRequest(state, { node: first.name, action: "stop" });
  await awaitAll(others.map((node) => copyImages(first, node)));
  for (const { name } of [first, ...others]) await sendNodeRequest(state, { node: name, action: "start" });
}

/** Completes a sandbox that has just booted. Resolves when a pod could start at once on any of its nodes. */
export function formCluster(state: State, layout: string | undefined): Promise<void> {
  return withClient(state, async (client) => {
    const startControlPlane = async (): Promise<void> => {
      await apiServerReady(state, client);
      await awaitAll([
        installCrds(client, {}),
        client.create(storageClasses, defaultClass),
        namespaceReady(state, client),
      ]);
    };
    await awaitAll([startControlPlane(), startNodes(state, layout)]);
    for (const node of nodesOf(state.settings)) await nodeReady(state, client, node);
  });
}
