import type { Kind } from "../kind.ts";
import { pause } from "../kube/backoff.ts";
import type { Client } from "../kube/client.ts";
import type { Unstructured } from "../kube/objects.ts";
import type { Resource } from "../kube/resources.ts";
import { admissionBindings, admissionPolicies } from "../kube/resources.ts";
import { policyDelayMs } from "../schema/admission.ts";
import { installLabels } from "./names.ts";
/** The policies of a kind, each followed by its binding. */
export function admissionObjects({ admission }: Kind): Unstructured[] {
  return admission.flatMap(({ name, spec, binding }) => {
    const object = ({ apiVersion, kind }: Resource, spec: object): Unstructured => ({
      apiVersion,
      kind,
      metadata: { name, labels: installLabels },
      spec,
    });
    return [
      object(admissionPolicies, spec),
      object(admissionBindings, { policyName: name, validationActions: ["Deny"], ...binding }),
    ];
  });
}

/**
 * Installs a kind's admission policies. If any is new, it waits until the API server enforces it, since the
 * operator trusts a policy only for objects created after that delay.
 */
export async function installAdmission(client: Client, kind: Kind): Promise<void> {
  let isAnyNew = false;
  for (const object of admissionObjects(kind)) {
    const resource = object.kind === admissionPolicies.kind ? admissionPolicies : admissionBindings;
    isAnyNew ||= !(await client.get(resource, object.metadata));
    await client.apply(resource, object);
  }
  if (isAnyNew) await pause(policyDelayMs);
}
