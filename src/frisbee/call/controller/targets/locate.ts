import { dependencyOn } from "../../../../controller/dependency-watch.ts";
import { controllerOf } from "../../../../controller/ownership.ts";
import type { KubeObject, Pod } from "../../../../kube/objects.ts";
import { pods } from "../../../../kube/resources.ts";
import { execPrefixOf } from "../../../../minicluster/api/exec.ts";
import { miniClusters } from "../../../../minicluster/api/minicluster.ts";
import { WaitError } from "../../../errors.ts";
import type { Callable } from "../../../lifecycle.ts";
import { frisbeeServices } from "../../../service/api/service.ts";
import type { TargetResult } from "../../api/status.ts";
import type { CallPass } from "../context.ts";
import { containerFor, whyCannotExec } from "./container.ts";
import { callableOf } from "./services.ts";

/** The pod, container and command of a job, or the reason why the job can never run. */
export type ExecTarget = ({ pod: KubeObject } & Callable) | { gone: string };

async function commandIn(
  { client, call, compiled: { spec }, state }: CallPass,
  pod: Pod,
): Promise<Callable | undefined> {
  const { namespace } = call.metadata;
  if (spec.callable) {
    const service = await client.get(frisbeeServices, pod.metadata);
    return service && callableOf(service, spec.callable);
  }
  const inline = { container: containerFor(spec, pod), command: spec.command ?? [] };
  if (!spec.miniCluster) return inline;
  if (!state.execPrefix) {
    const cluster = await client.get(miniClusters, { namespace, name: spec.miniCluster.name });
    if (!cluster) return undefined;
    state.execPrefix = execPrefixOf(cluster);
  }
  return { ...inline, command: [...state.execPrefix, ...inline.command] };
}

/**
 * Reads a job's pod just before the job starts. The pod, or the Service that owns it, must have the UID that
 * was recorded when the target was chosen.
 */
export async function locate(
  pass: CallPass,
  { target, uid }: TargetResult,
  queued: Callable | undefined,
  hasStarted = false,
): Promise<ExecTarget | WaitError> {
  const { namespace } = pass.call.metadata;
  const pod = await pass.client.get(pods, { namespace, name: target });
  if (!pod) return { gone: `the pod ${target} is gone` };
  if (pass.compiled.spec.services) {
    if (controllerOf(pod)?.uid !== uid) return { gone: `the pod ${target} does not belong to the Service` };
  } else if (pod.metadata.uid !== uid) return { gone: `the pod ${target} has been replaced` };
  const callable = queued ?? (await commandIn(pass, pod));
  if (!callable) return { gone: `the owner of the pod ${target} is gone` };
  const found = whyCannotExec(pod, callable.container, !hasStarted && pass.compiled.spec.notReady === "Wait");
  if (!found) return { pod: { metadata: { namespace, name: target } }, ...callable };
  return found.isFinal
    ? { gone: found.message }
    : new WaitError(found.message, { dependencies: [dependencyOn(pods, namespace, target)] });
}
