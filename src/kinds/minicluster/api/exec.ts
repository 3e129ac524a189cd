import { flux } from "./flux.ts";
import type { Spec } from "./spec.ts";

/** Where the volume that a pod's containers share is mounted. */
export function baseOf(spec: Spec): string {
  if (spec.runtime !== "flux") return "/mnt/muster";
  return (spec.flux ?? flux.parse({})).container.mountPath.replace(/\/+$/, "");
}

/** The view's libraries are left off the path, since the image's own programs may not agree with them. */
const connect = [
  'if [[ -e $0 ]]; then libraries=$LD_LIBRARY_PATH; source "$0"; LD_LIBRARY_PATH=$libraries',
  "export FLUX_URI=$fluxsocket; fi",
  'exec "$@"',
].join("; ");

/** What runs a command on a rank, connected to the Flux instance if there is one. */
export function inFlux(base: string, command: string[]): string[] {
  return ["/bin/bash", "-c", connect, `${base}/flux-view.sh`, ...command];
}
