import { pathOf, pods } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { readSavedLog } from "../../src/minicluster/controller/saved-log.ts";
import { client } from "./site.ts";
import { mpich, untilGo } from "./specs.ts";
import { until } from "./until.ts";

/** Work whose tasks each leave a line in `starts`, print a line, and wait for `go`. */
export function markedWork(site, spec = {}, main = {}, runtime = mpich) {
  const script = `hostname >>/shared/starts; echo the work began; ${untilGo}`;
  return runtime({ volumes: site.volumes, ...main, commands: { script, ...main.commands } }, spec);
}

/** Creates `markedWork`, and waits until every task runs and status says so. */
export async function startMarkedWork(site, spec = {}, main = {}, runtime = mpich) {
  const size = spec.size ?? 1;
  await site.create(markedWork(site, spec, main, runtime));
  await until(() => site.lines("starts").length === size);
  return site.reaches({ phase: "Running", ready: size });
}

export function deletePod({ metadata }, gracePeriodSeconds) {
  return client.transport.json({
    method: "DELETE",
    path: pathOf(pods, metadata),
    body: { gracePeriodSeconds },
  });
}

export function evict({ metadata: { name, namespace } }) {
  const path = pathOf(pods, { name, namespace, subresource: "eviction" });
  return client.transport.json({
    method: "POST",
    path,
    body: { apiVersion: "policy/v1", kind: "Eviction", metadata: { name, namespace } },
  });
}

export async function savedLog(site) {
  return readSavedLog(client, await site.get(miniClusters));
}

/** Has the operator's Job get a container that never exits, as a mutating webhook would add to its pods. */
export function injectSidecar(site) {
  site.proxy.before = (request) => {
    if (request.method !== "POST" || !request.url.includes("/jobs")) return;
    const job = JSON.parse(request.body);
    const { containers } = job.spec.template.spec;
    const command = ["bash", "-c", "trap 'exit 1' TERM; sleep 3600 & wait"];
    containers.unshift({ name: "mesh", image: containers[0].image, command });
    request.body = JSON.stringify(job);
  };
}
