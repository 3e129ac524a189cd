import type { Container } from "../../kube/objects.ts";
import type { ContainerSpec, SecurityContext } from "../api/container.ts";

/**
 * Escapes text so that Kubernetes passes it unchanged in a container's command or environment. Kubernetes reads
 * `$(NAME)` as a reference and `$$` as one dollar, and corrupts a multi-byte character after a `$`.
 */
export function escapeDollars(text: string): string {
  return text.replace(/\$(?=[$(\P{ASCII}])/gu, "$$$$");
}

/**
 * Converts the spec's security context to a container's. `addCapabilities` joins `capabilities.add`, and the fields
 * that only a pod can have are left to `podSecurityContext`.
 */
export function securityContextOf(given: SecurityContext | undefined): Container["securityContext"] {
  if (!given) return undefined;
  const context = { ...given };
  const add = [...new Set([...(given.capabilities?.add ?? []), ...(given.addCapabilities ?? [])])];
  if (add.length > 0) context.capabilities = { ...given.capabilities, add };
  delete context.addCapabilities;
  delete context.fsGroup;
  delete context.supplementalGroups;
  return context;
}

export function pullPolicy({
  pullAlways,
  imagePullPolicy,
}: {
  pullAlways: boolean;
  imagePullPolicy?: string;
}): string {
  return pullAlways ? "Always" : imagePullPolicy || "IfNotPresent";
}

function environmentOf({ environment = {}, secrets = {} }: ContainerSpec): Container["env"] {
  const plain = Object.entries(environment).filter(([name]) => !Object.hasOwn(secrets, name));
  return [
    ...plain.map(([name, value]) => ({ name, value: escapeDollars(value) })),
    ...Object.entries(secrets).map(([name, secretKeyRef]) => ({ name, valueFrom: { secretKeyRef } })),
  ];
}

function shellHook(line: string | undefined): { exec: { command: string[] } } | undefined {
  return line ? { exec: { command: ["/bin/sh", "-c", line] } } : undefined;
}

/** A container with the fields that the main container, sidecars and services all take from the spec. */
export function baseContainer(spec: ContainerSpec): Container {
  const { postStartExec, preStopExec } = spec.lifeCycle ?? {};
  return {
    name: spec.name ?? "",
    image: spec.image,
    imagePullPolicy: pullPolicy(spec),
    workingDir: spec.workingDir || undefined,
    env: environmentOf(spec),
    ports:
      spec.ports && [...new Set(spec.ports)].map((containerPort) => ({ containerPort, protocol: "TCP" })),
    resources: spec.resources,
    securityContext: securityContextOf(spec.securityContext),
    lifecycle:
      postStartExec || preStopExec
        ? { postStart: shellHook(postStartExec), preStop: shellHook(preStopExec) }
        : undefined,
    stdin: true,
    tty: true,
  };
}
