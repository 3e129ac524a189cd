import type { Environment } from "../controller/controller.ts";
import type { ControllerName } from "../controller/election/lease-name.ts";
import { runBatches } from "../kinds/batch/controller/controller.ts";
import { type CallOptions, runCalls } from "../kinds/call/controller/controller.ts";
import { type MiniClusterOptions, runMiniClusters } from "../kinds/minicluster/controller/controller.ts";
import { runServices } from "../kinds/service/controller/controller.ts";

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
