import { allow } from "../../../kube/rbac.ts";
import type { Resource } from "../../../kube/resources.ts";
import { definitions, pods } from "../../../kube/resources.ts";
import type { AdmissionPolicy, PolicyScope } from "../../../schema/admission.ts";
import { needsRight, policySpec } from "../../../schema/admission.ts";
import { chaosMeshResources } from "./fault.ts";

/** The policies that keep a fault's author from gaining the operator's rights to kill pods and to use Chaos Mesh. */

/** Chaos Mesh counts as installed if this CRD exists. */
export const chaosMeshCrd = "podchaos.chaos-mesh.org";

/** The rights that the author of a fault needs. A controller that creates a fault needs them too. */
export const faultRights = [
  allow(pods, ["delete"]),
  ...chaosMeshResources.map((each) => allow(each, ["create"])),
];

export function policyNames({ kind }: Resource): [faults: string, chaosMesh: string] {
  return [`muster-${kind.toLowerCase()}-faults`, `muster-${kind.toLowerCase()}-chaos-mesh`];
}

/**
 * The policies for a kind whose objects inject faults where `applies` holds. A policy cannot see into a Template, so it
 * asks for every kind of fault. The second policy has Chaos Mesh's CRD as its parameter, and so does nothing if that
 * CRD is missing.
 */
export function faultPolicies(kind: Resource, scope: PolicyScope = { applies: "true" }): AdmissionPolicy[] {
  const [faults, chaosMesh] = policyNames(kind);
  const needs = (verb: string, resource: Resource, what: string): object =>
    needsRight(
      { verb, resource },
      `a ${kind.kind} that injects a fault needs the right to ${verb} ${what} in its namespace`,
    );
  const meshChecks = chaosMeshResources.map((each) =>
    needs("create", each, `Chaos Mesh's objects, such as ${each.plural},`),
  );
  return [
    { name: faults, spec: policySpec(kind, scope, [needs("delete", pods, "pods")]) },
    {
      name: chaosMesh,
      spec: {
        ...policySpec(kind, scope, meshChecks),
        paramKind: { apiVersion: definitions.apiVersion, kind: definitions.kind },
      },
      binding: { paramRef: { name: chaosMeshCrd, parameterNotFoundAction: "Allow" } },
    },
  ];
}
