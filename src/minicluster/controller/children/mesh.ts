import type { Service } from "../../../kube/objects.ts";
import { networkPolicies } from "../../../kube/resources.ts";
import { floodPort, uploadPort } from "../../runtimes/network.ts";
import type { Plan } from "../plan.ts";

/*
 * Istio's sidecar uses mutual TLS only for the ports that a Service lists. It sends anything else as it is, which a
 * peer under strict mTLS refuses.
 */

/** The ports on which the pods are known to listen: Muster's own, and those that their containers declare. */
function knownPorts(plan: Plan): number[] {
  const declared = plan.spec.containers.flatMap(({ ports = [] }) => ports);
  return [...new Set([...plan.runtime.ports(plan), uploadPort(plan), floodPort(plan), ...declared])];
}

/** The ports of the headless Service. Their names tell a mesh not to wait for HTTP. */
export function servicePorts(plan: Plan): NonNullable<Service["spec"]>["ports"] {
  return knownPorts(plan).map((port) => ({ name: `tcp-${port}`, port }));
}

/**
 * MPI, NCCL and Gloo listen on ports that they choose at random, which no Service can list. This annotation leaves
 * those ports out of the mesh. It is set only where the runtime's NetworkPolicy closes them to other pods.
 */
export function meshAnnotations(plan: Plan): Record<string, string> {
  const isGuarded =
    plan.maxSize > 1 && plan.runtime.children(plan).some(({ kind }) => kind === networkPolicies);
  return isGuarded ? { "traffic.sidecar.istio.io/includeInboundPorts": knownPorts(plan).join() } : {};
}
