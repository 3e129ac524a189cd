import type { Job, PodTemplate } from "../../../kube/objects.ts";
import { podConditions } from "../../api/names.ts";

type Policy = NonNullable<NonNullable<Job["spec"]>["podFailurePolicy"]>;
type Rule = Policy["rules"][number];

/**
 * The exit codes that are evidence of a lost pod. The agent exits with 75 to ask for another try, 143 is
 * SIGTERM, and a container runtime reports 255 after its node has restarted.
 */
export const lostCodes = [75, 143, 255];

/** The exit codes with which an init container counts as lost. SIGKILL is among them, since it runs no work. */
export const lenientLostCodes = [75, 137, 143, 255];

/** The codes that a container can get from outside. It has 128 if it is stopped while it starts. */
export const outsideCodes = [75, 128, 137, 143, 255];

const maximumRules = 20;

function onConditions(action: Rule["action"], ...types: string[]): Rule {
  return { action, onPodConditions: types.map((type) => ({ type, status: "True" })) };
}

function failUnless(containerName: string, values: number[]): Rule {
  return { action: "FailJob", onExitCodes: { containerName, operator: "NotIn", values } };
}

/**
 * Tells the Job controller to replace a failed pod only on evidence that it was lost, and otherwise to fail the Job.
 * The first rule that matches decides. Sidecars are left out, because their exit says nothing about the work.
 */
export function failurePolicy(main: string, { spec }: PodTemplate): Policy {
  const rules: Rule[] = [
    onConditions("Count", podConditions.released),
    // The agent's own result stands even if the pod was being evicted.
    failUnless(main, outsideCodes),
    onConditions("Count", "DisruptionTarget", podConditions.replaceable),
    { action: "Count", onExitCodes: { containerName: main, operator: "In", values: lostCodes } },
    failUnless(main, lostCodes),
    ...(spec?.initContainers ?? [])
      .filter(({ restartPolicy }) => !restartPolicy)
      .map(({ name }) => failUnless(name, lenientLostCodes)),
  ];
  // A pod that got as far as its main container may have run the work. One that did not is replaced.
  return { rules: [...rules.slice(0, maximumRules - 1), onConditions("FailJob", "Initialized")] };
}
