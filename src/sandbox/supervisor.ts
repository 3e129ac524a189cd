/**
 * The supervisor runs inside a sandbox's namespaces. It restarts components that exit, and forwards a port on
 * the host to the API server.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, writeFileSync } from "node:fs";
import { connect, type Server } from "node:net";
import { pause } from "../kube/backoff.ts";
import { Client } from "../kube/client.ts";
import type { Component } from "./components.ts";
import { network } from "./layout.ts";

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
    const inside = connect({ host: "127.0.0.1", port: network.apiPort, noDelay: true });
    outside.setNoDelay().pipe(inside).pipe(outside);
    outside.on("error", () => inside.destroy());
    inside.on("error", () => outside.destroy());
  });
}

async function apiReady(): Promise<void> {
  const { transport } = Client.connect({ kubeconfig: "internal.kubeconfig", env: {} });
  for (;;) {
    const response = await transport.open({ path: "/readyz" }).catch(() => undefined);
    if (response) return void response.resume();
    await pause(100);
  }
}

process.once("message", (components: Component[], listener) => {
  relay(listener as Server);
  const ready = apiReady();
  for (const component of components) {
    void (component.needsApi ? ready : Promise.resolve()).then(() => keepRunning(component));
  }
  process.send?.("started");
});
process.send?.("listening");
