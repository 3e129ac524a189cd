import type { Container } from "../../../kube/objects.ts";
import type { ContainerSpec } from "../../api/container.ts";
import { fluxOf, usesView } from "../../api/flux.ts";
import { paths, scriptsVolume } from "../../api/names.ts";
import { pullPolicy, securityContextOf } from "../../plan/container.ts";
import type { Plan } from "../../plan/plan.ts";

/** A container's security context without its privileges, so that an init container passes the same admission checks. */
function unprivilegedContext({ securityContext }: ContainerSpec): Container["securityContext"] {
  const context = securityContextOf(securityContext);
  return (
    context && {
      ...context,
      privileged: undefined,
      capabilities: context.capabilities && { drop: context.capabilities.drop },
    }
  );
}

/**
 * The init containers' resources. If the spec gives none, they take the main container's CPU and memory, which leaves
 * the pod's QoS class and total unchanged.
 */
function resourcesOf({ spec, main }: Plan): Container["resources"] {
  const flux = fluxOf(spec);
  const { limits, requests } = flux.container.resources ?? {};
  if (Object.keys({ ...limits, ...requests }).length > 0) return flux.container.resources;
  const basic = (list: Record<string, string> | undefined): Record<string, string> | undefined =>
    list && Object.fromEntries(Object.entries(list).filter(([name]) => name === "cpu" || name === "memory"));
  return { limits: basic(main.resources?.limits), requests: basic(main.resources?.requests) };
}

/**
 * The init containers of a pod that uses a view. The first copies the view into the shared volume. The view is
 * mounted over /opt/software, so one more container for each image saves what that image has there.
 */
export function initContainers(plan: Plan): Container[] {
  if (!usesView(plan.spec)) return [];
  const view = fluxOf(plan.spec).container;
  const shared = {
    command: ["/bin/sh", `${paths.entrypoint}/flux-init.sh`],
    resources: resourcesOf(plan),
    volumeMounts: [plan.sharedVolume, { name: scriptsVolume, mountPath: paths.entrypoint, readOnly: true }],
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
      securityContext: securityContextOf(view.securityContext) ?? unprivilegedContext(plan.main),
      ...shared,
    },
    ...[...byImage.values()].map((container, index) => ({
      name: `muster-keep-${index}`,
      image: container.image,
      imagePullPolicy: pullPolicy(container),
      securityContext: unprivilegedContext(container),
      ...shared,
      args: ["keep"],
    })),
  ];
}
