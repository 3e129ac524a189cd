import { awaitAll } from "../../../controller/await-all.ts";
import { BlockedError } from "../../../controller/blocked.ts";
import { ownChild } from "../../../controller/children.ts";
import type { Service } from "../../../kube/objects.ts";
import { services } from "../../../kube/resources.ts";
import { annotations, labels } from "../../api/names.ts";
import type { Plan } from "../../plan/plan.ts";
import { podLabels } from "../children/metadata.ts";
import { headlessService, sidecarServices } from "../children/services.ts";
import type { Context } from "../context.ts";
import { createWatched } from "./watched-child.ts";

/** Why a Service that something else owns will not give this MiniCluster's pods their DNS names, if it will not. */
function whyUnusable({ spec }: Service, plan: Plan): string | undefined {
  const own: Record<string, string> = {
    ...plan.spec.pod?.labels,
    ...podLabels(plan),
    [labels.jobName]: plan.name,
    [labels.autoscaler]: plan.name,
    [annotations.completionIndex]: "0",
  };
  if (spec?.clusterIP !== "None") return "is not headless";
  if (!spec.selector || Object.entries(spec.selector).some(([key, value]) => own[key] !== value))
    return "does not select these pods";
  return spec.publishNotReadyAddresses ? undefined : "lacks publishNotReadyAddresses";
}

/**
 * Creates a Service if it is missing. If something else owns one of that name, it is left as it is and recorded in
 * `foreignServices`, with a warning if the pods cannot use it.
 */
async function ensureService(context: Context, plan: Plan, service: Service): Promise<void> {
  const { name } = service.metadata;
  const { foreignServices } = context.state;
  if (foreignServices.has(name) || ownChild(context.caches.services, plan.cluster, name)) return;
  try {
    await createWatched(context, plan, context.caches.services, service);
  } catch (error) {
    const holder = error instanceof BlockedError ? error.conflict?.holder : undefined;
    if (!holder || holder.metadata.deletionTimestamp) throw error;
    const problem =
      name === plan.subdomain ? whyUnusable(holder, plan) : "is not this sidecar's, which therefore has none";
    foreignServices.set(name, problem && `the existing ${services.kind} ${name} ${problem}`);
    context.foreignServiceUsers.set(plan.cluster.metadata.uid, {
      metadata: plan.cluster.metadata,
      state: context.state,
    });
  }
}

/** Creates the headless Service, and those of the sidecars, where they are missing. */
export async function ensureServices(context: Context, plan: Plan): Promise<void> {
  const ofSidecars = sidecarServices(plan).filter(({ metadata }) => metadata.name !== plan.subdomain);
  await awaitAll(
    [headlessService(plan), ...ofSidecars].map((service) => ensureService(context, plan, service)),
  );
}
