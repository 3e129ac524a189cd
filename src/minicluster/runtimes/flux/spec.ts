import type { FluxSpec } from "../../api/flux.ts";
import { flux as fluxSchema } from "../../api/flux.ts";
import type { Spec } from "../../api/spec.ts";

const defaults = fluxSchema.parse({});

/** The `flux` block of a spec, with its defaults even if the spec has no such block. */
export function fluxOf(spec: Spec): FluxSpec {
  return spec.flux ?? defaults;
}

/** Whether Flux is copied into the pods from a view image, and does not come with the application's image. */
export function usesView(spec: Spec): boolean {
  return !fluxOf(spec).container.disable;
}
