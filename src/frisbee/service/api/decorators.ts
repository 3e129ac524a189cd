import { messageOf } from "../../../kube/errors.ts";
import type { Container, Metadata, PodSpec } from "../../../kube/objects.ts";
import { shortName } from "../../../schema/fields.ts";
import type { Problem } from "../../../schema/rules.ts";
import type { TestData } from "../../templated.ts";
import type { ServiceSpec } from "./service.ts";
import { setField } from "./set-field.ts";

/** Applies a Service's decorators to its pod's spec. `podSpec` is usable only if `problems` is empty. */
export function decorate({ decorators = {}, ...fields }: ServiceSpec): {
  podSpec: PodSpec;
  problems: Problem[];
} {
  const podSpec = structuredClone(fields);
  delete podSpec.callables;
  const problems: Problem[] = [];
  const addProblem = (message: string, ...path: Problem["path"]): number =>
    problems.push({ path: ["spec", "decorators", ...path], message });
  const { ingressPort: port } = decorators;
  const ports = podSpec.containers.flatMap((container) => container.ports ?? []);
  if (port && !port.name === !port.number) addProblem("needs exactly one of name and number", "ingressPort");
  else if (port?.name && !ports.some(({ name }) => name === port.name))
    addProblem(`no container has a port named ${port.name}`, "ingressPort", "name");
  for (const [index, { field, value }] of decorators.setFields?.entries() ?? []) {
    try {
      setField(podSpec, field, value);
    } catch (error) {
      addProblem(`${field} ${messageOf(error)}`, "setFields", index);
    }
  }
  return { podSpec: { ...podSpec, restartPolicy: "Never" }, problems };
}

/** Mounts a claim at `/testdata` in every container of the Service with this name. */
export function withTestData(spec: ServiceSpec, data: TestData | undefined, service: string): ServiceSpec {
  if (!data?.volume) return spec;
  const { claimName, readOnly } = data.volume;
  const name = shortName(claimName.replaceAll(".", "-"));
  const mount = {
    name,
    mountPath: "/testdata",
    readOnly,
    subPath: data.globalNamespace ? undefined : service,
  };
  const mounted = (container: Container): Container => ({
    ...container,
    volumeMounts: [...(container.volumeMounts ?? []), mount],
  });
  return {
    ...spec,
    volumes: [
      ...(spec.volumes ?? []).filter((volume) => volume.name !== name),
      { name, persistentVolumeClaim: data.volume },
    ],
    initContainers: spec.initContainers?.map(mounted),
    containers: spec.containers.map(mounted),
  };
}

/** Changes the container `main`, or the first one if there is none of that name. */
export function withMainContainer(spec: ServiceSpec, change: (main: Container) => Container): ServiceSpec {
  const main = spec.containers.find(({ name }) => name === "main") ?? spec.containers[0];
  return { ...spec, containers: spec.containers.map((each) => (each === main ? change(each) : each)) };
}

/** The host name under which a Service with `ingressPort` is published. */
export function ingressHost({ name, namespace }: Metadata, domain: string): string {
  return `${shortName(`${name}-${namespace}`)}.${domain}`;
}
