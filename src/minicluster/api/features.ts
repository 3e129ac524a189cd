import type { Rule } from "../../schema/rules.ts";
import { isOn, isSet, orElse } from "../../schema/rules.ts";
import { hasExactWork, hasExactWorkCel } from "./container.ts";
import { onMainContainer } from "./main-container.ts";
import type { Feature } from "./runtimes.ts";
import type { Spec } from "./spec.ts";

/** The features that are fields of the spec, each with a test in CEL and in TypeScript for whether a spec uses it. */
const fields = {
  flux: { cel: "has(self.flux)", isUsed: (spec: Spec): unknown => spec.flux },
  interactive: { cel: "self.interactive", isUsed: (spec: Spec): unknown => spec.interactive },
  archive: { cel: isSet("self", "archive.path"), isUsed: (spec: Spec): unknown => spec.archive?.path },
  launcherFlags: { cel: isSet("self", "launcherFlags"), isUsed: (spec: Spec): unknown => spec.launcherFlags },
  minSize: { cel: `${orElse("self", "minSize", "0")} > 0`, isUsed: (spec: Spec): unknown => spec.minSize },
  maxSize: { cel: `${orElse("self", "maxSize", "0")} > 0`, isUsed: (spec: Spec): unknown => spec.maxSize },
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
  // Without a command, a cluster would stay up with nothing to run, which is the interactive mode.
  if (!honours.includes("interactive"))
    rules.push(
      onMainContainer(
        "command or commands.script is required",
        `${isSet("c", "command")} || ${isSet("c", "commands.script")} || ${hasExactWorkCel("c")}`,
        (main) => !!(main.command || main.commands?.script) || hasExactWork(main),
      ),
    );
  return rules;
}
