import { fileNames } from "../protocol/settings.ts";
import type { Container } from "./container.ts";
import { HookExit, HookShell } from "./hooks/shell.ts";
import { pathVariables, saveScript, setVariablesAfterInit } from "./hooks/variables.ts";
import { PodFailure } from "./pod.ts";
import type { SidecarHookPoints } from "./runtime.ts";
import { exists, writeAll } from "./system/files.ts";
import { host } from "./system/host.ts";
import { every, until } from "./system/loop.ts";
import { Child, devNull, onSignal, reapChildren, StartError, sendSignal } from "./system/processes.ts";

/** When the work has ended, a sidecar has this long to finish, and then this long after SIGTERM. */
const finishMs = 10_000;
const terminateMs = 5000;

/** The steps of a sidecar, in order. */
class SidecarSteps {
  readonly #shell: HookShell;
  #program: Child | undefined;

  constructor(
    private readonly container: Container,
    private readonly position: number,
  ) {
    this.#shell = new HookShell(container, container.state, { position, output: 1 });
  }

  /** Resolves with the command's exit code, so that the kubelet restarts a sidecar whose command fails. */
  async run(points: SidecarHookPoints): Promise<number> {
    const { container, position } = this;
    const shell = this.#shell;
    shell.set(pathVariables(container));
    await shell.run("init");
    setVariablesAfterInit(container, shell);
    await points.afterInit?.(shell);
    await points.beforeServicePre?.(shell);
    await shell.run("servicePre");
    await points.beforeCommand?.();
    shell.set({ fluxsocket: `local://${container.settings.paths.shared}/config/run/flux/local` });
    if (container.has(fileNames.script(position)) && !(await saveScript(container, position, shell)))
      return 1;
    const code = await this.#runCommand();
    await shell.run("post");
    await shell.close();
    return code;
  }

  terminate(): void {
    for (const child of [this.#shell.child, this.#program]) if (child) sendSignal(-child.pid, "SIGTERM");
  }

  async #runCommand(): Promise<number> {
    const shell = this.#shell;
    const args = this.container.exactArgs(this.position);
    if (args) {
      this.#program = new Child({ args, state: shell.state, descriptors: [devNull()] });
      return this.#program.ended;
    }
    // The command's file leaves its exit code in this variable.
    await shell.run("command");
    return Number(await shell.get("muster_code"));
  }
}

function exitCodeOf(error: unknown): number {
  if (error instanceof HookExit) return error.code;
  if (!(error instanceof StartError || error instanceof PodFailure)) throw error;
  writeAll(2, `muster: ${error.message}\n`);
  return error instanceof StartError ? error.code : 1;
}

/** A sidecar's first process. Kubernetes restarts a sidecar that exits, so one that has succeeded idles instead. */
export async function superviseSidecar(
  container: Container,
  position: number,
  points: SidecarHookPoints,
): Promise<never> {
  let [isToldToStop, hasMainEnded] = [false, false];
  for (const signal of ["SIGTERM", "SIGINT"]) onSignal(signal, () => (isToldToStop = true));
  onSignal("SIGCHLD", reapChildren);
  // The main container makes the same check, and ends the pod. It would never start behind a sidecar that kept exiting.
  if (container.ownerProblem) writeAll(2, `muster: ${container.ownerProblem}\n`);
  else {
    const steps = new SidecarSteps(container, position);
    let code: number | undefined;
    void steps
      .run(points)
      .catch(exitCodeOf)
      .then((result) => (code = result));
    // Kubernetes stops sidecars one after another, so each also looks for the file that the main container leaves.
    every(500, () => (hasMainEnded = exists(container.completionFile)));
    await until(() => code !== undefined || isToldToStop || hasMainEnded);
    if (code && !isToldToStop && !exists(container.completionFile)) host.exit(code);
    await until(() => code !== undefined, finishMs);
    steps.terminate();
    await until(() => code !== undefined, terminateMs);
  }
  await until(() => isToldToStop);
  return host.exit(0);
}
