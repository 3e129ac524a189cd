import { recordFinalizer } from "../../../controller/children.ts";
import { ownerReferences } from "../../../controller/ownership.ts";
import { labels } from "../../../frisbee/names.ts";
import { messageOf } from "../../../kube/errors.ts";
import type { KubeObject, Pod, PodSpec, Service } from "../../../kube/objects.ts";
import type { Problem } from "../../../schema/rules.ts";
import { frisbeeServices, type ServiceSpec } from "../api/service.ts";
import { setField } from "../api/set-field.ts";

function decorate({ decorators = {}, ...fields }: ServiceSpec): { podSpec: PodSpec; problems: Problem[] } {
  const podSpec = structuredClone(fields);
  delete podSpec.callables;
  const problems: Problem[] = [];
  const complain = (message: string, ...path: Problem["path"]): number =>
    problems.push({ path: ["spec", "decorators", ...path], message });
  if (decorators.telemetry?.length)
    complain("is unsupported: it needs Frisbee's Templates; add the sidecar to containers", "telemetry");
  if (decorators.ingressPort)
    complain("is unsupported: it needs Frisbee's configuration; create the Ingress yourself", "ingressPort");
  for (const [index, { field, value }] of decorators.setFields?.entries() ?? []) {
    try {
      setField(podSpec, field, value);
    } catch (error) {
      complain(`${field} ${messageOf(error)}`, "setFields", index);
    }
  }
  return { podSpec: { ...podSpec, restartPolicy: "Never" }, problems };
}

/** Several ports each need a name. */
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

/** A Service's pod and its DNS name. They are of use only if there is no problem. */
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
  const ports = portsOf(podSpec);
  return {
    problems,
    pod: {
      metadata: { ...metadata, annotations, finalizers: uid ? [recordFinalizer] : undefined },
      spec: podSpec,
    },
    address: { metadata, spec: { selector, ...(ports?.length ? { ports } : { clusterIP: "None" }) } },
  };
}
