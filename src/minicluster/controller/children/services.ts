import type { Pod, Service } from "../../../kube/objects.ts";
import type { ContainerSpec } from "../../api/container.ts";
import { labels, servicesPodName } from "../../api/names.ts";
import { baseContainer, escapeDollars } from "../../plan/container.ts";
import type { Plan } from "../../plan/plan.ts";
import { sidecarsOf } from "../../plan/plan.ts";
import { runtimeOf } from "../../runtimes/index.ts";
import { servicePorts } from "./mesh.ts";
import { childMetadata, podAnnotations, podLabels } from "./metadata.ts";
import { podSettings } from "./pod-settings.ts";
import { userVolumes } from "./volumes.ts";

/**
 * The headless Service that gives the pods their DNS names. One that `network.headlessName` names may serve several
 * MiniClusters, so it selects pods by that name and not by their Job.
 */
export function headlessService(plan: Plan): Service {
  const { name, subdomain, spec } = plan;
  const { selector, ports = servicePorts(plan) } = runtimeOf(plan).serviceChanges?.(plan) ?? {};
  const members: Record<string, string> = spec.network?.headlessName
    ? { [labels.subdomain]: subdomain }
    : { [labels.jobName]: name };
  return {
    metadata: childMetadata(plan, subdomain),
    spec: {
      clusterIP: "None",
      // The launchers connect over IPv4, so the names need such an address even where IPv6 comes first.
      ipFamilyPolicy: "PreferDualStack",
      // A pod is ready only once it has joined the cluster, and it needs DNS in order to join.
      publishNotReadyAddresses: true,
      selector: { ...members, ...selector },
      ports,
    },
  };
}

/** A Service for each sidecar that declares ports, with that sidecar's name. */
export function sidecarServices(plan: Plan): Service[] {
  return sidecarsOf(plan)
    .filter(({ container }) => container.ports?.length)
    .map(({ container: { name = "", ports } }) => ({
      metadata: childMetadata(plan, name),
      spec: {
        // Hooks may need to reach a sidecar before their pod has joined the cluster and become ready.
        publishNotReadyAddresses: true,
        selector: { [labels.appName]: plan.name, [labels.autoscaler]: plan.name },
        ports: [...new Set(ports)].map((port) => ({ name: `tcp-${port}`, port, targetPort: port })),
      },
    }));
}

/** A service's command. It is unset if the service runs its image's entrypoint. */
function commandOf({ command, args, noWrapEntrypoint }: ContainerSpec): string[] | undefined {
  if (noWrapEntrypoint) return undefined;
  if (args?.length) return args;
  return command ? ["/bin/sh", "-c", command] : undefined;
}

/** The pod that runs the containers of `spec.services`, if there are any. */
export function servicesPod(plan: Plan): Pod | undefined {
  const { services = [], pod } = plan.spec;
  if (services.length === 0) return undefined;
  const name = servicesPodName(plan.name);
  const { volumes, mounts } = userVolumes(plan, services);
  return {
    metadata: childMetadata(plan, name, {
      labels: { ...pod?.labels, ...podLabels(plan), [labels.jobName]: plan.name, [labels.index]: "services" },
      annotations: podAnnotations(plan),
    }),
    spec: {
      ...podSettings(plan, services),
      hostname: name,
      restartPolicy: "OnFailure",
      volumes,
      containers: services.map((service, position) => ({
        ...baseContainer(service),
        command: commandOf(service)?.map(escapeDollars),
        volumeMounts: mounts[position],
      })),
    },
  };
}
