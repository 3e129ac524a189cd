import type { Setup } from "../../controller/reconciler.ts";
import { discover } from "../../kube/discovery.ts";
import type { KubeObject } from "../../kube/objects.ts";
import type { Resource } from "../../kube/resources.ts";
import { definitions } from "../../kube/resources.ts";
import { chaosMeshVersion } from "../chaos/api/fault.ts";
import { chaosMeshCrd, policyNames } from "../chaos/api/policy.ts";
import { FieldError, TerminalError } from "../errors.ts";
import { checkPolicyApplied, wasInForce } from "./admitted.ts";

/** Throws unless an object's faults can be injected, and its author's right to inject them was checked. */
export async function checkFaultsAllowed(
  setup: Setup,
  kind: Resource,
  object: KubeObject,
  { field, needsChaosMesh }: { field: string; needsChaosMesh: boolean },
): Promise<void> {
  const [faults, chaosMesh] = policyNames(kind);
  await checkPolicyApplied(setup, kind, object, { field, policy: faults, right: "delete pods" });
  if (!needsChaosMesh) return;
  if (!(await discover(setup.client, chaosMeshVersion, "PodChaos")))
    throw new TerminalError("every fault but pod-kill needs Chaos Mesh, which is not installed");
  if (!setup.options.actsForOthers) return;
  await checkPolicyApplied(setup, kind, object, { field, policy: chaosMesh, right: "use Chaos Mesh" });
  const crd = await setup.client.get(definitions, { name: chaosMeshCrd }, { metadataOnly: true });
  if (!wasInForce(crd, object))
    throw new FieldError(
      field,
      `Chaos Mesh is newer than this ${kind.kind}, so its author's right to use it was not checked; create the ${kind.kind} again`,
    );
}
