import { runController } from "../controller/controller.ts";
import type { ControllerOptions, Environment } from "../controller/environment.ts";
import type { Kind } from "../kind.ts";

export interface ControllerFlags {
  clusterDomain?: string;
  ingressDomain?: string;
  ingressClass?: string;
  prometheusUrl?: string;
  prometheusTokenFile?: string;
}

export function settingsFrom(
  flags: ControllerFlags,
): Pick<ControllerOptions, "clusterDomain" | "prometheus" | "ingress"> {
  const { clusterDomain, prometheusUrl: url, prometheusTokenFile: tokenFile } = flags;
  const ingress = flags.ingressDomain
    ? { domain: flags.ingressDomain, className: flags.ingressClass }
    : undefined;
  return { clusterDomain, ingress, prometheus: url ? { url, tokenFile } : undefined };
}

/** Loads a kind's controller, and runs it until the environment's signal aborts. */
export async function runKind(
  kind: Kind,
  environment: Environment,
  options: ControllerOptions,
): Promise<void> {
  if (kind.loadController) await runController(kind.name, await kind.loadController(), environment, options);
}
