import type { Rule } from "../../schema/rules.ts";
import { isOn, isSet, orElse } from "../../schema/rules.ts";
import { hasExactWork, hasExactWorkCel } from "./container.ts";
import { onMainContainer } from "./main-container.ts";
import type { Feature } from "./runtimes.ts";
import type { Spec } from "./spec.ts";

/** The features that are fields of the spec, each with a test in CEL and in TypeScript for whether a spec uses it. */
const fields = {
  flux: { cel: "has(self.flux)", isUsed: (spec: Spec): unknown => spec.flux },
  slurm: { cel: "has(self.slurm)", isUsed: (spec: Spec): unknown => spec.slurm },
  archive: { cel: isSet("self", "archive.path"), isUsed: (spec: Spec): unknown => spec.archive?.path },
  launcherFlags: { cel: isSet("self", "launcherFlags"), isUsed: (spec: Spec): unknown => spec.launcherFlags },
  minSize: { cel: `${orElse("self", "minSize", "0")} > 0`, isUsed: (spec: Spec): unknown => spec.minSize },
  maxSize: { cel: `${orElse("self", "maxSize", "0")} > 0`, isUsed: (spec: Spec): unknown => spec.maxSize },
  "network.hostNames": {
    cel: "self.?network.?hostNames.hasValue()",
    isUsed: (spec: Spec): unknown => spec.network?.hostNames,
  },
};

/** The flags of the main container that choose a mode. */
const modes = ["batch", "launcher"] as const;

/** The rules that refuse a spec which uses a feature that is not in `honours`. */
export function unsupportedFeatureRules(honours: readonly Feature[]): Rule<Spec>[] {
  const rules = Object.entries(fields)
    .filter(([field]) => !honours.includes(field as Feature))
    .map(
      ([field, { cel, isUsed }]): Rule<Spec> => ({
        field,
        message: `${field} cannot be honoured`,
        cel: `!(${cel})`,
        holds: (spec) => !isUsed(spec),
      }),
    );
  const refused = modes.filter((mode) => !honours.includes(mode));
  if (refused.length > 0)
    rules.push(
      onMainContainer(
        `${refused.join(" and ")} cannot be honoured`,
        `!(${refused.map((mode) => isOn("c", mode)).join(" || ")})`,
        (main) => refused.every((mode) => !main[mode]),
      ),
    );
  // The Flux Operator takes a missing command for the interactive mode. Under another runtime that must be asked for.
  if (!honours.includes("flux")) {
    const hasWork = onMainContainer(
      "command or commands.script is required",
      `${isSet("c", "command")} || ${isSet("c", "commands.script")} || ${hasExactWorkCel("c")}`,
      (main) => !!(main.command || main.commands?.script) || hasExactWork(main),
    );
    rules.push({
      ...hasWork,
      cel: `self.interactive || ${hasWork.cel}`,
      holds: (spec) => spec.interactive || hasWork.holds(spec),
    });
  }
  return rules;
}
