import type { Container } from "../../../kube/objects.ts";
import { paths } from "../../api/names.ts";
import type { Plan } from "../../plan/plan.ts";
import { portsOf } from "../../runtimes/network.ts";

/** What the main container needs when the image's ENTRYPOINT, which may do anything, is its first process. */

type Probe = NonNullable<Container["startupProbe"]>;

/** How long an ENTRYPOINT may run before it starts the agent, and again after the agent has ended. */
export function entrypointSecondsOf({ spec }: Plan): number {
  return Math.max(600, spec.startTimeoutSeconds ?? 0);
}

/**
 * A probe with which the kubelet kills a container whose agent has been absent for that long, so that the limit holds
 * with no operator. The user's own probe changes its times, or replaces it if that has a test of its own.
 */
function agentProbe(plan: Plan, periodSeconds: number, theirs: Probe | undefined): Probe {
  if (theirs?.exec ?? theirs?.httpGet ?? theirs?.tcpSocket ?? theirs?.grpc) return theirs;
  return {
    tcpSocket: { port: portsOf(plan).probe },
    periodSeconds,
    failureThreshold: Math.ceil(entrypointSecondsOf(plan) / periodSeconds),
    terminationGracePeriodSeconds: 1,
    ...theirs,
  };
}

/** The agent's `stop` command follows the user's own hook. A hook that is no command is left as it is. */
function withStopHook(lifecycle: Container["lifecycle"]): Container["lifecycle"] {
  const theirs = lifecycle?.preStop?.exec?.command;
  if (lifecycle?.preStop && !theirs) return lifecycle;
  const stop = ["/bin/sh", paths.agent, "stop"];
  const command = theirs ? ["/bin/sh", "-c", `"$@"; exec ${stop.join(" ")}`, "sh", ...theirs] : stop;
  return { ...lifecycle, preStop: { exec: { command } } };
}

/** Adds the probes and the hook to the main container, after `spec.podTemplate` has been merged into it. */
export function withEntrypointGuards(plan: Plan, main: Container): Container {
  if (!plan.main.useEntrypoint) return main;
  return {
    ...main,
    // The pod is not Ready until this probe has passed, so its period is short.
    startupProbe: agentProbe(plan, 2, main.startupProbe),
    livenessProbe: agentProbe(plan, 60, main.livenessProbe),
    lifecycle: withStopHook(main.lifecycle),
  };
}
