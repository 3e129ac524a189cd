import type { ControllerOptions } from "../../../controller/environment.ts";
import { ownerReferences, recordFinalizer, rootAnnotation } from "../../../controller/ownership.ts";
import type { Renderer } from "../../../kind.ts";
import type { Container, KubeObject, Pod, PodSpec, Service, Unstructured } from "../../../kube/objects.ts";
import { doNotDisrupt } from "../../../kube/objects.ts";
import { pods, services } from "../../../kube/resources.ts";
import type { Problem } from "../../../schema/rules.ts";
import { labels } from "../../names.ts";
import { withAgents } from "../../template/api/agents.ts";
import { templatesAmong } from "../../template/api/check.ts";
import { contextOf } from "../../template/api/render.ts";
import { decorate, ingressHost } from "../api/decorators.ts";
import { frisbeeServices, type ServiceSpec } from "../api/service.ts";

/**
 * The ports of the core Service. Kubernetes requires a name for each if there are several, so unnamed ones
 * get a name then.
 */
function portsOf({ containers }: PodSpec): NonNullable<Service["spec"]>["ports"] {
  const ports = containers.flatMap(({ ports = [] }) => ports);
  const distinct = new Map(
    ports.map((port) => [`${(port.protocol ?? "TCP").toLowerCase()}-${port.containerPort}`, port]),
  );
  return [...distinct].map(([fallback, { name, protocol, containerPort }]) => ({
    name: name || (distinct.size > 1 ? fallback : undefined),
    protocol,
    port: containerPort,
  }));
}

/**
 * Makes the kubelet put the end of a failed container's log in the pod's status, since the operator may not read logs.
 */
function keepingOutput(container: Container): Container {
  return {
    ...container,
    terminationMessagePolicy: container.terminationMessagePolicy ?? "FallbackToLogsOnError",
  };
}

/**
 * Builds a Service's pod, and the core Service that gives it a DNS name. They are usable only if `problems`
 * is empty.
 */
export function childrenOf(
  service: KubeObject,
  spec: ServiceSpec,
): { pod: Pod; address: Service; problems: Problem[] } {
  const { name, namespace, uid } = service.metadata;
  const { podSpec, problems } = decorate(spec);
  const selector = { [labels.createdBy]: name };
  const metadata = {
    name,
    namespace,
    labels: { ...service.metadata.labels, ...spec.decorators?.labels, ...selector },
    ownerReferences: ownerReferences(frisbeeServices, service),
  };
  const annotations = { ...service.metadata.annotations, ...spec.decorators?.annotations };
  delete annotations["kubectl.kubernetes.io/last-applied-configuration"];
  delete annotations[rootAnnotation];
  const ports = portsOf(podSpec);
  return {
    problems,
    pod: {
      metadata: {
        ...metadata,
        annotations: { ...doNotDisrupt, ...annotations },
        finalizers: uid ? [recordFinalizer] : undefined,
      },
      spec: {
        ...podSpec,
        containers: podSpec.containers.map(keepingOutput),
        initContainers: podSpec.initContainers?.map(keepingOutput),
      },
    },
    address: { metadata, spec: { selector, ...(ports?.length ? { ports } : { clusterIP: "None" }) } },
  };
}

/** The Ingress that publishes a port of a Service. It has the metadata of the core Service. */
export function ingressOf(
  { metadata }: Service,
  port: object,
  { domain, className }: NonNullable<ControllerOptions["ingress"]>,
): Unstructured {
  const paths = [{ path: "/", pathType: "Prefix", backend: { service: { name: metadata.name, port } } }];
  return {
    metadata,
    spec: { ingressClassName: className, rules: [{ host: ingressHost(metadata, domain), http: { paths } }] },
  };
}

export const render: Renderer = (service, { others }) => {
  const { spec, problems } = withAgents(
    service.spec as ServiceSpec,
    templatesAmong(others),
    contextOf(service),
  );
  if (problems.length > 0) return undefined;
  const { address, pod } = childrenOf(service, spec);
  return [
    { kind: services, object: address },
    { kind: pods, object: pod },
  ];
};
