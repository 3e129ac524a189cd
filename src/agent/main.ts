import { enter, exact } from "./commands.ts";
import { Container } from "./container.ts";
import { stop } from "./entrypoint.ts";
import { fileCommands } from "./files/commands.ts";
import type { LeadRole, WorkerRole } from "./roles.ts";
import type { RuntimeDefinition } from "./runtime.ts";
import { superviseSidecar } from "./sidecar.ts";
import { supervise } from "./supervisor.ts";
import { exitWith } from "./system/processes.ts";
import { errand } from "./workspace/commands.ts";
import { serveWorkspace } from "./workspace/server/server.ts";

export type AgentRuntime = RuntimeDefinition<LeadRole, WorkerRole>;

/**
 * The `agent` program. What it does depends on the name under which `start.sh` was run. A container's first process has
 * the name that the Flux Operator gives it. Under the name `agent`, the first argument is the command.
 */
export async function main(runtimes: Record<string, AgentRuntime>): Promise<void> {
  const container = new Container();
  const { startName, settings } = container;
  if (startName === "agent" && container.args[0] === "workspace") return serveWorkspace(container);
  const runtime = runtimes[settings.runtime];
  const sidecar = /^start-(\d+)\.sh$/.exec(startName)?.[1];
  if (startName.startsWith("wait-")) return supervise(container, runtime!);
  if (sidecar) return superviseSidecar(container, Number(sidecar), runtime!.forSidecar?.(container) ?? {});
  const [name = "", ...args] = startName === "agent" ? container.args : [startName, ...container.args];
  const commands: NonNullable<AgentRuntime["commands"]> = {
    enter,
    exact,
    stop,
    errand,
    ...fileCommands,
    ...runtime?.commands,
  };
  const command = commands[name];
  if (!command)
    exitWith(1, `this pod's agent has no command ${name}; it was started by another version of Muster`);
  await command(container, args);
}
