import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { dirname, join } from "node:path";
import { messageOf } from "../kube/errors.ts";
import { makeCertificates, writeKubeconfig } from "./certificates.ts";
import { createCgroups, planCgroups, removeCgroups, weighSystem } from "./cgroups.ts";
import { configFiles } from "./config-files.ts";
import { assign, spawnMachine } from "./machine.ts";
import { apiEndpoint } from "./network.ts";
import { identifyProcess } from "./processes.ts";
import { controlPlaneOf, type Settings, separateNodesOf } from "./settings.ts";
import { type State, writeState } from "./state.ts";

/** Makes the sandbox's cgroups. Where the host does not allow that, the state has none, and says why. */
async function withCgroups(settings: Settings): Promise<State> {
  const cgroups = planCgroups(createHash("sha256").update(settings.folder).digest("hex").slice(0, 12));
  writeState({ settings, cgroups });
  try {
    createCgroups(cgroups);
    // Busy nodes would otherwise starve the control plane, which would then take them for lost.
    weighSystem(cgroups, Math.max(settings.nodes, 1));
    return { settings, cgroups };
  } catch (error) {
    await removeCgroups(cgroups);
    return { settings: { ...settings, whyNoLimits: messageOf(error) }, cgroups: [] };
  }
}

/** Starts the control plane's machine, detached from this process. It is not ready yet when this resolves. */
export async function boot(requested: Settings): Promise<State> {
  const machine = controlPlaneOf(requested);
  for (const { folder } of [machine, ...separateNodesOf(requested)])
    mkdirSync(join(folder, "logs"), { recursive: true, mode: 0o700 });
  const { settings, cgroups } = await withCgroups(requested);
  for (const [path, text] of Object.entries(configFiles(settings))) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
  }
  await makeCertificates(settings);
  const listener = createServer().listen(0, "127.0.0.1").unref();
  await once(listener, "listening");
  const { port } = listener.address() as AddressInfo;
  await writeKubeconfig(settings.folder, "kubeconfig", `127.0.0.1:${port}`);
  await writeKubeconfig(settings.folder, "internal.kubeconfig", apiEndpoint(settings.ipFamily));

  const keeper = spawnMachine({ settings, machine }, cgroups);
  const state = { settings, cgroups, keeper: identifyProcess(keeper.pid ?? 0) };
  writeState(state);
  await assign(keeper, { settings, machine }, listener);
  listener.close();
  keeper.unref();
  return state;
}
