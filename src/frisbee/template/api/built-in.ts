import { labels } from "../../names.ts";
import type { RenderContext } from "./template.ts";

/**
 * The fault Templates that need no installing. A Template of the same name in the namespace replaces the built-in one.
 */

type Values = Record<string, string>;

export interface BuiltIn {
  defaults: Values;
  /** Builds the Chaos Mesh object. Values are placed as data, so none can change its structure. */
  build: (values: Values, context: RenderContext) => { kind: string; spec: object };
}

/** A selector for pods by name. Users separate names with commas, and macros with spaces. */
function named(names = "", { namespace }: RenderContext): object {
  return { pods: { [namespace]: names.split(/[\s,]+/).filter(Boolean) } };
}

function disturbance(action: string, defaults: Values): BuiltIn {
  return {
    defaults: { source: "localhost", duration: "2m", correlation: "25", ...defaults },
    build: ({ source, duration, ...settings }, context) => ({
      kind: "NetworkChaos",
      spec: { action, mode: "all", duration, selector: named(source, context), [action]: settings },
    }),
  };
}

function partition(defaults: Values, otherSide: (values: Values, context: RenderContext) => object): BuiltIn {
  return {
    defaults: { source: "localhost", direction: "both", duration: "2m", ...defaults },
    build: (values, context) => {
      const { source, direction, duration } = values;
      const target = { mode: "all", selector: named(source, context) };
      const selector = otherSide(values, context);
      return {
        kind: "NetworkChaos",
        spec: { action: "partition", mode: "all", direction, duration, selector, target },
      };
    },
  };
}

const faults: Record<string, BuiltIn> = {
  "pod.kill": {
    defaults: { target: "localhost" },
    build: ({ target }, context) => ({
      kind: "PodChaos",
      spec: { action: "pod-kill", mode: "one", selector: named(target, context) },
    }),
  },
  "network.delay": disturbance("delay", { latency: "90ms", jitter: "90ms" }),
  "network.loss": disturbance("loss", { loss: "25" }),
  "network.duplicate": disturbance("duplicate", { duplicate: "40" }),
  "network.partition.partial": partition({ source: "", dst: "" }, ({ dst }, context) => named(dst, context)),
  "network.partition.scenario": partition({}, (_, { scenario }) => ({
    labelSelectors: { [labels.scenario]: scenario, [labels.component]: "SUT" },
  })),
  "network.partition.namespace": partition({}, (_, { namespace }) => ({ namespaces: [namespace] })),
};

export const builtIns = new Map(
  Object.entries(faults).map(([name, fault]) => [`frisbee.system.chaos.${name}`, fault]),
);
