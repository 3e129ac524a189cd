import { askAgent } from "../../../../agent/control-socket.ts";
import { onSignal, ownState } from "../../../../agent/system/processes.ts";
import type { Variables } from "../../../../protocol/link.ts";

/** Says that the instance is up. `environment` is what Flux gives the program that it runs. */
export interface InitialProgramRequest {
  type: "initial-program";
  environment: Variables;
}

/**
 * The helper that the lead's broker runs once enough brokers have joined. The instance stays up until the agent lets this
 * exit. It exits with 0, so that the broker's own exit code says only whether the broker failed.
 */
export async function initialProgram(_: string[], socketPath: string): Promise<void> {
  const request: InitialProgramRequest = { type: "initial-program", environment: ownState().environment };
  const agent = await askAgent(socketPath, request);
  // The broker sends SIGHUP on any shutdown.
  onSignal("SIGHUP", () => agent?.send({ type: "shutdown" }));
  await agent?.receive();
}
