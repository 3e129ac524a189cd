/**
 * A supervisor runs on each machine of a sandbox, and restarts components that exit. The control plane's also
 * forwards a port on the host to the API server, starts and stops the nodes, and provisions volumes.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, writeFileSync } from "node:fs";
import { connect, type Server } from "node:net";
import { pause } from "../kube/backoff.ts";
import { Client } from "../kube/client.ts";
import { type Component, controlPlaneComponents, nodeComponents } from "./components.ts";
import type { Assignment } from "./machine.ts";
import { apiPort } from "./network.ts";
import { serveNodeRequests } from "./node-control.ts";
import { actOnNode } from "./node-power.ts";
import { findNode } from "./nodes.ts";

// A high GOGC makes the components collect garbage less often, since a sandbox is shorter of CPU than of
// memory.
const env = { ...process.env, GOGC: "400" };

async function keepRunning({ name, program, args }: Component): Promise<never> {
  for (;;) {
    const log = openSync(`logs/${name}.log`, "a");
    const child = spawn(program, args, { stdio: ["ignore", log, log], env });
    closeSync(log);
    writeFileSync(`logs/${name}.pid`, String(child.pid));
    const [code, signal] = (await once(child, "exit")) as [number | null, string | null];
    console.error(`${name} ended with ${code ?? signal}`);
    await pause(500);
  }
}

/**
 * Forwards connections to the API server. `listener` was opened in the host's network namespace, while the
 * connections that this process opens are in the sandbox's.
 */
function relay(listener: Server): void {
  listener.on("connection", (outside) => {
    const inside = connect({ host: "127.0.0.1", port: apiPort, noDelay: true });
    outside.setNoDelay().pipe(inside).pipe(outside);
    outside.on("error", () => inside.destroy());
    inside.on("error", () => outside.destroy());
  });
}

async function apiReady({ transport }: Client): Promise<void> {
  for (;;) {
    const response = await transport.open({ path: "/readyz" }).catch(() => undefined);
    if (response) return void response.resume();
    await pause(100);
  }
}

async function provisionVolumes(client: Client, folder: string): Promise<void> {
  // The import is here so that the nodes' supervisors do not spend memory on it.
  const { Provisioner } = await import("./storage/provisioner.ts");
  const write = (fields: object, message: string): void => console.error(message, JSON.stringify(fields));
  const log = { debug: write, info: write, warn: write, error: write };
  await new Provisioner(client, `${folder}/volumes`, log).start(new AbortController().signal);
}

process.once("message", ({ settings, machine }: Assignment, listener) => {
  const isControlPlane = machine.index === 0;
  const components = [
    ...(isControlPlane ? controlPlaneComponents(settings) : []),
    ...(isControlPlane && settings.nodes !== 1 ? [] : nodeComponents(settings, machine)),
  ];
  const client = Client.connect({ kubeconfig: `${settings.folder}/internal.kubeconfig`, env: {} });
  const ready = apiReady(client);
  if (isControlPlane) {
    void ready.then(() => provisionVolumes(client, settings.folder));
    relay(listener as Server);
    serveNodeRequests(({ node, action }) => actOnNode(settings, findNode(settings, node), action));
  }
  for (const component of components) {
    void (component.needsApi ? ready : Promise.resolve()).then(() => keepRunning(component));
  }
  process.send?.("started");
});
process.send?.("listening");
