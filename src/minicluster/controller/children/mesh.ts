import type { Service } from "../../../kube/objects.ts";
import { networkPolicies } from "../../../kube/resources.ts";
import type { Plan } from "../../plan/plan.ts";
import { runtimeOf } from "../../runtimes/index.ts";
import { portsOf } from "../../runtimes/network.ts";

/*
 * Istio's sidecar uses mutual TLS only for the ports that a Service lists. It sends anything else as it is, which a
 * peer under strict mTLS refuses.
 */

/** The ports on which the pods are known to listen for each other: Muster's own, and those that their containers declare. */
function knownPorts(plan: Plan): number[] {
  const declared = plan.spec.containers.flatMap(({ ports = [] }) => ports);
  return [...new Set([...runtimeOf(plan).ports(plan), portsOf(plan).link, ...declared])];
}

/** The ports of the headless Service. Their names tell a mesh not to wait for HTTP. */
export function servicePorts(plan: Plan): NonNullable<Service["spec"]>["ports"] {
  return knownPorts(plan).map((port) => ({ name: `tcp-${port}`, port }));
}

/**
 * Istio answers a pod's probes itself, and drops the body that carries a notice. These annotations let the kubelet reach
 * the agent. They would break other probes, or clash with the user's own settings for Istio, so a pod with either has none.
 */
function probeAnnotations(plan: Plan): Record<string, string> {
  const { pod, podTemplate } = plan.spec;
  if (/Probe"|sidecar\.istio\.io\//.test(JSON.stringify([pod?.annotations, podTemplate]))) return {};
  const { probe, link } = portsOf(plan);
  const isLinkListed = !runtimeOf(plan).serviceChanges?.(plan).ports;
  return {
    "sidecar.istio.io/rewriteAppHTTPProbers": "false",
    "traffic.sidecar.istio.io/excludeInboundPorts": [probe, ...(isLinkListed ? [] : [link])].join(),
  };
}

/**
 * MPI, NCCL and Gloo listen on ports that they choose at random, which no Service can list. An annotation leaves those
 * ports out of the mesh. It is set only where the runtime's NetworkPolicy closes them to other pods.
 */
export function meshAnnotations(plan: Plan): Record<string, string> {
  const isGuarded =
    plan.maxSize > 1 &&
    runtimeOf(plan)
      .children(plan)
      .some(({ kind }) => kind === networkPolicies);
  return {
    ...probeAnnotations(plan),
    ...(isGuarded && { "traffic.sidecar.istio.io/includeInboundPorts": knownPorts(plan).join() }),
  };
}
