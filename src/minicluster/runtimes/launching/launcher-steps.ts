import { LeadRole, type Role } from "../../../agent/roles.ts";
import type { DaemonWatcher } from "../../../agent/runtime.ts";
import { StepCallers } from "../../../agent/sharing/callers.ts";
import { sharesSteps } from "../../../agent/sharing/condition.ts";
import { SharedSteps } from "../../../agent/sharing/steps.ts";
import { serveSharing } from "../../../agent/sharing/worker.ts";
import type { Variables } from "../../../protocol/link.ts";

/**
 * Makes each run of an MPI launcher by the user's script a step that shares the working directory.
 *
 * The launcher's daemons cannot mark a step's edges. Hydra starts the lead's tasks without waiting for its other daemons,
 * and Open MPI exits without waiting for its `ssh`. So the library that is preloaded into the launcher,
 * `agent/host/port-guard.c`, calls the agent as the launcher starts and as it exits.
 */
export class LauncherSteps implements DaemonWatcher {
  readonly shared: SharedSteps;
  readonly #callers: StepCallers;
  /** By step: the ranks in which a daemon has started since it began. */
  readonly #used = new Map<string, Set<number>>();
  #lastStep = 0;
  #hasWarned = false;

  private constructor(private readonly role: LeadRole) {
    this.shared = new SharedSteps(role);
    this.#callers = new StepCallers(role.pod, {
      begin: (step) => {
        this.#used.set(step, new Set());
        // Only the launcher knows which pods it will use.
        return this.shared.before(step);
      },
      end: (step) => {
        const ranks = [...this.#used.get(step)!];
        this.#used.delete(step);
        return this.shared.after(step, ranks);
      },
    });
  }

  /** Prepares a pod for sharing. It returns something only in a lead whose steps share the working directory. */
  static attach(role: Role): LauncherSteps | undefined {
    if (!sharesSteps(role.pod.settings)) return undefined;
    if (role instanceof LeadRole) return new LauncherSteps(role);
    serveSharing(role.pod, role.uplink);
    return undefined;
  }

  /** The variables with which the library calls the agent. `launchers` are the file names of the launcher's executables. */
  variables(launchers: string[]): Variables {
    const { socketPath } = this.role.pod.container;
    return this.shared.isActive
      ? { PORT_GUARD_LAUNCHERS: `/${launchers.join("/")}/`, PORT_GUARD_AGENT: socketPath }
      : {};
  }

  /** A launcher without the library has not begun a step, so each of its daemons becomes one. */
  async beforeDaemon(rank: number): Promise<() => Promise<unknown>> {
    if (this.#callers.hasAny || !this.shared.isActive) {
      for (const ranks of this.#used.values()) ranks.add(rank);
      return () => Promise.resolve();
    }
    if (!this.#hasWarned)
      this.role.pod.warn(
        "warning: the launcher may return before the lead has the other pods' files, since it lacks Muster's library; add to LD_PRELOAD, and do not replace it",
      );
    this.#hasWarned = true;
    const step = `daemon ${++this.#lastStep}`;
    await this.shared.before(step, [rank]);
    return () => this.shared.after(step, [rank]);
  }
}
