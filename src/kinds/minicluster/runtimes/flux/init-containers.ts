import type { Container } from "../../../../kube/objects.ts";
import type { ContainerSpec } from "../../api/container.ts";
import { paths } from "../../api/names.ts";
import { pullPolicy, securityContextOf } from "../../controller/children/container.ts";
import { initMounts } from "../../controller/children/own-volumes.ts";
import type { Plan } from "../../controller/plan.ts";

/** A container's restrictions without its privileges, so that a pod that is admitted stays so. */
function restrictions({ securityContext }: ContainerSpec): Container["securityContext"] {
  const context = securityContextOf(securityContext);
  return (
    context && {
      ...context,
      privileged: undefined,
      capabilities: context.capabilities && { drop: context.capabilities.drop },
    }
  );
}

/** Without resources of their own they take the Flux container's, which keeps the pod's class and total. */
function resourcesOf({ flux, main }: Plan): Container["resources"] {
  const { limits, requests } = flux.container.resources ?? {};
  if (Object.keys({ ...limits, ...requests }).length > 0) return flux.container.resources;
  const basic = (list: Record<string, string> | undefined): Record<string, string> | undefined =>
    list && Object.fromEntries(Object.entries(list).filter(([name]) => name === "cpu" || name === "memory"));
  return { limits: basic(main.resources?.limits), requests: basic(main.resources?.requests) };
}

/** Copies the view, then whatever each image has in the folder that the view's software is mounted over. */
export function initContainers(plan: Plan): Container[] {
  if (!plan.usesView) return [];
  const view = plan.flux.container;
  const shared = {
    command: ["/bin/bash", `${paths.entrypoint}/flux-init.sh`],
    resources: resourcesOf(plan),
    volumeMounts: initMounts(plan),
    terminationMessagePolicy: "FallbackToLogsOnError",
  };
  const wrapped = plan.spec.containers.filter(
    (container) => container === plan.main || !container.noWrapEntrypoint,
  );
  const byImage = new Map(wrapped.map((container) => [container.image, container]));
  return [
    {
      name: view.name,
      image: view.image,
      imagePullPolicy: pullPolicy(view),
      workingDir: view.workingDir || undefined,
      securityContext: securityContextOf(view.securityContext) ?? restrictions(plan.main),
      ...shared,
    },
    ...[...byImage.values()].map((container, index) => ({
      name: `muster-keep-${index}`,
      image: container.image,
      imagePullPolicy: pullPolicy(container),
      securityContext: restrictions(container),
      ...shared,
      args: ["keep"],
    })),
  ];
}
