import type { ControllerName } from "../api/controllers.ts";
import { runBatches } from "../batch/controller.ts";
import { type CallOptions, runCalls } from "../call/controller.ts";
import { type MiniClusterOptions, runMiniClusters } from "../minicluster/controller.ts";
import type { Environment } from "../runtime/controller.ts";
import { runServices } from "../service/controller.ts";

export type ControllerOptions = MiniClusterOptions & CallOptions;

export interface ControllerFlags {
  clusterDomain?: string;
  prometheusUrl?: string;
  prometheusTokenFile?: string;
}

export const controllers: Record<
  ControllerName,
  (environment: Environment, options: ControllerOptions) => Promise<void>
> = {
  minicluster: runMiniClusters,
  call: runCalls,
  service: runServices,
  batch: runBatches,
};

export function settingsFrom(
  flags: ControllerFlags,
): Pick<ControllerOptions, "clusterDomain" | "prometheus"> {
  const { clusterDomain, prometheusUrl: url, prometheusTokenFile: tokenFile } = flags;
  return { clusterDomain, prometheus: url ? { url, tokenFile } : undefined };
}
