import type { Kind } from "../../kind.ts";
import { allow, manageVerbs, readVerbs } from "../../kube/rbac.ts";
import { events, ingresses, pods, services } from "../../kube/resources.ts";
import { defineChecker } from "../../manifests/checker.ts";
import { checkRules } from "../../schema/rules.ts";
import { frisbeeController, unservedKinds } from "../names.ts";
import { withAgents } from "../template/api/agents.ts";
import { sortProblems, templatesAmong } from "../template/api/check.ts";
import { contextOf } from "../template/api/render.ts";
import { templates } from "../template/api/template.ts";
import { decorate } from "./api/decorators.ts";
import {
  frisbeeServices,
  serviceApi,
  serviceCreationRules,
  serviceOwnSpec,
  serviceReasons,
  serviceSpec,
} from "./api/service.ts";

export const service: Kind = {
  name: "service",
  api: serviceApi,
  childApis: [],
  isSupporting: true,
  checker: defineChecker({
    resource: frisbeeServices,
    spec: serviceSpec,
    inspect: (object) => ({
      errors: [...checkRules(serviceCreationRules, object), ...decorate(object.spec).problems],
    }),
    inspectAmong: (object, others) =>
      sortProblems(withAgents(object.spec, templatesAmong(others), contextOf(object)).problems),
    // Kubernetes itself has a Service.
    isMistypedApiVersion: () => false,
    unservedKinds,
  }),
  rights: [
    allow(frisbeeServices, ["list", "watch", "patch"]),
    allow(frisbeeServices, ["patch"], "/status"),
    allow(pods, [...manageVerbs, "delete"]),
    allow(services, [...readVerbs, "create"]),
    allow(templates, ["get"]),
    allow(ingresses, ["get", "create"]),
    allow(events, ["create", "list"]),
  ],
  admission: [],
  upstream: frisbeeController,
  reference: {
    note: "The spec is a PodSpec, with these fields besides.",
    spec: serviceOwnSpec,
    reasons: { "`status.reason`": serviceReasons },
  },
  loadController: async () => (await import("./controller/reconciler.ts")).createReconciler,
  loadView: async () => (await import("./cli/view.ts")).serviceView,
  loadReporter: async () => (await import("./cli/view.ts")).serviceReporter,
  loadRenderer: async () => (await import("./controller/children.ts")).render,
};
