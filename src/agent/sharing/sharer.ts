import { describeExit } from "../../protocol/signals.ts";
import type { Container } from "../container.ts";
import { askAgent } from "../control-socket.ts";
import type { Pod } from "../pod.ts";
import { writeAll } from "../system/files.ts";
import { host, isSystemError, orNothing } from "../system/host.ts";
import { runCommand } from "../system/processes.ts";
import { LeadSharer } from "./lead-sharer.ts";
import type { Exchange, ExchangeResult } from "./messages.ts";
import { DiskFailure } from "./placing.ts";
import { WorkerSharer } from "./worker-sharer.ts";

/** The sharer's process. Any failure ends it, with the cause on its standard output, and that fails the work. */

/** The number of Linux's limit on open files. */
const openFiles = 7;

async function obeyAgent(container: Container): Promise<void> {
  // The lead's sharer has a descriptor for each worker.
  const [, most] = container.state.limits[openFiles]!;
  orNothing(() => host.setLimit(openFiles, [most, most]));
  const sharer = new LeadSharer(container);
  const agent = await askAgent<Exchange, ExchangeResult>(container.socketPath, { type: "sharing-orders" });
  for (let order; (order = await agent?.receive()); ) agent!.send(await sharer.exchange(order));
}

async function share(container: Container): Promise<void> {
  try {
    await (container.rank === 0 ? obeyAgent(container) : new WorkerSharer(container).run());
  } catch (error) {
    if (!(error instanceof DiskFailure) && !isSystemError(error)) throw error;
    writeAll(1, error.message);
    host.exit(1);
  }
  host.exit(0);
}

/** A runtime whose steps share the working directory adds these to its `commands`. */
export const sharingCommands = { share };

/** Runs this pod's sharer. It resolves only if that fails, with a message for the user. */
export async function runSharer({ container, settings, rank }: Pod): Promise<string> {
  const args = ["/bin/sh", container.path("agent"), "share"];
  const { code, stdout, stderr } = await runCommand(args, { ...container.state, folder: "/" }, Infinity);
  const cause = stdout || `the process that does so ${describeExit(code)} ${stderr}`.trim();
  return `pod ${settings.name}-${rank} cannot share the working directory: ${cause}`;
}
