/** Switches the power and the network link of the separate nodes. This runs in the control plane's supervisor. */
import { dirname, join } from "node:path";
import { createCgroups, ownCgroups, removeCgroups } from "./cgroups.ts";
import { run } from "./commands.ts";
import { SandboxError } from "./layout.ts";
import { assign, spawnMachine } from "./machine.ts";
import { bridge } from "./network.ts";
import type { NodeAction } from "./node-control.ts";
import { killMachine } from "./processes.ts";
import type { Machine, Settings } from "./settings.ts";
import { readNodeState, writeNodeState } from "./state.ts";

/** A node's cgroups are beside the one that holds the control plane's processes. */
function cgroupsOf({ whyNoLimits }: Settings, { name }: Machine): string[] {
  return whyNoLimits ? [] : ownCgroups().map(({ path }) => join(dirname(path), name));
}

/** Plugs the control plane's end of a node's link into the bridge, or pulls it out, so that packets vanish. */
function plug({ name }: Machine, isPlugged: boolean): Promise<string> {
  return run("ip", ["link", "set", name, "up", ...(isPlugged ? ["master", bridge] : ["nomaster"])]);
}

async function start(settings: Settings, machine: Machine): Promise<void> {
  await stop(settings, machine);
  const cgroups = cgroupsOf(settings, machine);
  if (cgroups.length > 0) createCgroups(cgroups);
  const child = spawnMachine({ settings, machine }, cgroups);
  child.on("exit", () => {
    if (readNodeState(machine).pid === child.pid) writeNodeState(machine, { state: "stopped" });
  });
  writeNodeState(machine, { state: "cut off", pid: child.pid });
  await assign(child, { settings, machine });
  const pid = String(child.pid);
  await run("ip", ["link", "add", machine.name, "type", "veth", "peer", "name", "uplink", "netns", pid]);
  await run("nsenter", ["--target", pid, "--net", "ip", "link", "set", "uplink", "up", "master", bridge]);
  await plug(machine, true);
  writeNodeState(machine, { state: "running", pid: child.pid });
}

async function stop(settings: Settings, machine: Machine): Promise<void> {
  // The link goes first, because the kernel says goodbye on each connection of a process that it kills.
  const links = JSON.parse(await run("ip", ["-json", "link"])) as { ifname: string }[];
  if (links.some(({ ifname }) => ifname === machine.name)) await run("ip", ["link", "delete", machine.name]);
  const { pid } = readNodeState(machine);
  if (pid) await killMachine(pid);
  writeNodeState(machine, { state: "stopped" });
  await removeCgroups(cgroupsOf(settings, machine));
}

/** An action that has been done already does nothing. Starting a node that is cut off reconnects it. */
export async function actOnNode(settings: Settings, machine: Machine, action: NodeAction): Promise<void> {
  const { state, pid } = readNodeState(machine);
  if (action === "stop") return stop(settings, machine);
  if (state === "stopped") {
    if (action === "start") return start(settings, machine);
    throw new SandboxError(`the node ${machine.name} is stopped`);
  }
  await plug(machine, action !== "cutOff");
  writeNodeState(machine, { state: action === "cutOff" ? "cut off" : "running", pid });
}
