import type { PolicyRule } from "../../kube/rbac.ts";
import { allow, manageVerbs } from "../../kube/rbac.ts";
import type { Resource } from "../../kube/resources.ts";
import { events } from "../../kube/resources.ts";
import { scenarios } from "../scenario/api/status.ts";
import { frisbeeServices } from "../service/api/service.ts";
import { templates } from "../template/api/template.ts";

/** The rights that the controller of a Cluster or a Cascade needs. `jobs` is the kind of its children. */
export function groupRights(own: Resource, jobs: Resource): PolicyRule[] {
  return [
    allow(own, ["list", "watch", "patch"]),
    allow(own, ["patch"], "/status"),
    allow(jobs, [...manageVerbs, "delete"]),
    allow(events, ["create"]),
    // `prepareGroup` needs these.
    allow(templates, ["get"]),
    allow(scenarios, ["get"]),
    allow(frisbeeServices, ["list"]),
  ];
}
