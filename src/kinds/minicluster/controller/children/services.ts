import type { Pod, Service } from "../../../../kube/objects.ts";
import { labels, servicesPodName } from "../../api/names.ts";
import { type Plan } from "../plan.ts";
import { literal, plainContainer } from "./container.ts";
import { sidecarsOf } from "./members.ts";
import { childMetadata, podLabels } from "./metadata.ts";
import { podSettings } from "./pod-settings.ts";
import { userVolumes } from "./volumes.ts";

/** A Service that the user named may serve several clusters, so it selects by that name. */
export function headlessService(plan: Plan): Service {
  const { name, subdomain, spec } = plan;
  const { selector, ports } = plan.runtime.serviceChanges?.(plan) ?? {};
  const members: Record<string, string> = spec.network?.headlessName
    ? { [labels.subdomain]: subdomain }
    : { [labels.jobName]: name };
  return {
    metadata: childMetadata(plan, subdomain),
    spec: {
      clusterIP: "None",
      // A pod is ready once it has joined, and it needs DNS to join.
      publishNotReadyAddresses: true,
      selector: { ...members, ...selector },
      ports,
    },
  };
}

export function sidecarServices(plan: Plan): Service[] {
  return sidecarsOf(plan)
    .filter(({ container }) => container.ports?.length)
    .map(({ container: { name = "", ports } }) => ({
      metadata: childMetadata(plan, name),
      spec: {
        // Hooks may need a sidecar before their broker has joined.
        publishNotReadyAddresses: true,
        selector: { [labels.appName]: plan.name, [labels.autoscaler]: plan.name },
        ports: [...new Set(ports)].map((port) => ({ name: `tcp-${port}`, port, targetPort: port })),
      },
    }));
}

export function servicesPod(plan: Plan): Pod | undefined {
  const { services = [], pod } = plan.spec;
  if (services.length === 0) return undefined;
  const name = servicesPodName(plan.name);
  const { volumes, mounts } = userVolumes(plan, services);
  return {
    metadata: childMetadata(plan, name, {
      labels: { ...pod?.labels, ...podLabels(plan), [labels.jobName]: plan.name, [labels.index]: "services" },
      annotations: pod?.annotations,
    }),
    spec: {
      ...podSettings(plan, services),
      hostname: name,
      restartPolicy: "OnFailure",
      volumes,
      containers: services.map((service, position) => ({
        ...plainContainer(service),
        command:
          service.command && !service.noWrapEntrypoint
            ? ["/bin/sh", "-c", literal(service.command)]
            : undefined,
        volumeMounts: mounts[position],
      })),
    },
  };
}
