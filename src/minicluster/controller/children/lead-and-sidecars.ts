import type { ContainerSpec } from "../../api/container.ts";
import type { Plan } from "../plan.ts";

/** The lead's name in DNS. */
export function leadAddressOf({ name, domain }: Plan): string {
  return `${name}-0.${domain}`;
}

/** The containers other than the main one, each with its position in `containers`. */
export function sidecarsOf({ spec, mainIndex }: Plan): { container: ContainerSpec; position: number }[] {
  return spec.containers.flatMap((container, position) =>
    position === mainIndex ? [] : [{ container, position }],
  );
}
