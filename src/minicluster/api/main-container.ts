import type { Rule } from "../../schema/rules.ts";
import { isOn } from "../../schema/rules.ts";
import type { ContainerSpec } from "./container.ts";
import { mainIndex } from "./container.ts";
import type { Spec } from "./spec.ts";

/** CEL for whether the container `c` is the main one, which runs the work. */
export const isMainCel = `(size(self.containers) == 1 || ${isOn("c", "runFlux")})`;

/** A rule about the main container. In `cel`, that container is `c`. */
export function onMainContainer(
  message: string,
  cel: string,
  holds: (main: ContainerSpec) => boolean,
): Rule<Spec> {
  return {
    field: "containers",
    message,
    cel: `self.containers.all(c, !${isMainCel} || ${cel})`,
    holds: ({ containers }) => containers.every((c, i) => i !== mainIndex(containers) || holds(c)),
  };
}
