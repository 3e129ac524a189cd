import { randomInt } from "node:crypto";
import { awaitAll, inBatches } from "../../../controller/await-all.ts";
import type { Dependency } from "../../../controller/dependency-watch.ts";
import { dependencyOn } from "../../../controller/dependency-watch.ts";
import { controllerOf } from "../../../controller/ownership.ts";
import { hasEnded } from "../../../controller/pods.ts";
import { hasStatus } from "../../../kube/errors.ts";
import type { Pod } from "../../../kube/objects.ts";
import { timestamp } from "../../../kube/objects.ts";
import { pods } from "../../../kube/resources.ts";
import { objectName } from "../../../schema/fields.ts";
import { someOf } from "../../../terminal/names.ts";
import { clusters } from "../../cluster/api/cluster.ts";
import { FieldError } from "../../errors.ts";
import { isFinal } from "../../lifecycle.ts";
import { frisbeeServices } from "../../service/api/service.ts";
import type { Victim } from "../api/chaos.ts";
import type { Fault, PodSelector } from "../api/fault.ts";
import { labelQuery } from "../api/fault.ts";
import type { ChaosPass, Observed } from "./context.ts";

/** Muster kills pods itself. The victims are stored before any is deleted, so that a crash cannot choose more. */

async function candidatesFor({ client, chaos }: ChaosPass, selector: PodSelector): Promise<Pod[]> {
  const { namespace } = chaos.metadata;
  // As in Chaos Mesh, a selector that names pods has no other condition.
  if (Object.keys(selector.pods ?? {}).length > 0) {
    const names = [...new Set(Object.values(selector.pods ?? {}).flat())].filter((name) =>
      objectName.test(name),
    );
    const found = await awaitAll(names.map((name) => client.get(pods, { namespace, name })));
    return found.filter((pod) => !!pod);
  }
  const { annotationSelectors = {}, fieldSelectors = {}, nodes = [], podPhaseSelectors = [] } = selector;
  const fieldSelector = Object.entries(fieldSelectors)
    .map((pair) => pair.join("="))
    .join();
  const all = await client
    .list(pods, { namespace, labelSelector: labelQuery(selector), fieldSelector })
    .catch((error: unknown) => {
      throw hasStatus(error, 400) ? new FieldError("spec.raw", error.message) : error;
    });
  const allows = (values: string[], value = ""): boolean => values.length === 0 || values.includes(value);
  return all.filter(
    ({ metadata, spec, status }) =>
      Object.entries(annotationSelectors).every(([key, value]) => metadata.annotations?.[key] === value) &&
      allows(nodes, spec?.nodeName) &&
      allows(podPhaseSelectors, status?.phase),
  );
}

function countFor({ spec: { mode, value } }: Fault, candidates: number): number {
  if (mode === "one" || mode === "all") return mode === "one" ? 1 : candidates;
  if (mode === "fixed") return Number(value);
  const percent = mode === "fixed-percent" ? Number(value) : 1 + randomInt(Number(value));
  return Math.ceil((candidates * percent) / 100);
}

async function choose(pass: ChaosPass): Promise<Observed> {
  const { fault, now } = pass;
  const live = (await candidatesFor(pass, fault.spec.selector)).filter(
    (pod) => !hasEnded(pod) && !pod.metadata.deletionTimestamp,
  );
  if (live.length === 0) return selectsNothing(fault);
  const victims = Array.from({ length: Math.min(live.length, countFor(fault, live.length)) }, () => {
    const { name, uid } = live.splice(randomInt(live.length), 1)[0]!.metadata;
    return { name, uid };
  });
  const message = `killing ${someOf(victims.map(({ name }) => name))}`;
  return {
    phase: "Pending",
    message,
    fields: { victims, lastScheduleTime: timestamp(now()) },
    requeueAt: now(),
  };
}

export function selectsNothing({ spec }: Fault): Observed {
  const names = Object.values(spec.selector.pods ?? {}).flat();
  return {
    phase: "Failed",
    message: `the fault selects no pod${names.length > 0 ? `: none that runs is named ${someOf(names)}` : ""}`,
  };
}

/** The Service or Cluster that has yet to show the failure of a pod that was killed, if there is one. */
async function unawareOwner(
  { client, chaos }: ChaosPass,
  { name, uid }: Victim,
): Promise<Dependency | undefined> {
  const { namespace } = chaos.metadata;
  const service = await client.get(frisbeeServices, { namespace, name });
  if (!service?.status?.podUID || service.status.podUID !== (uid ?? service.status.podUID)) return undefined;
  if (!isFinal(service.status.phase)) return dependencyOn(frisbeeServices, namespace, name);
  const owner = controllerOf(service);
  const cluster =
    owner?.kind === clusters.kind && (await client.get(clusters, { namespace, name: owner.name }));
  const isUnaware = cluster && cluster.status?.results?.some((record) => record.uid === service.metadata.uid);
  return isUnaware ? dependencyOn(clusters, namespace, owner.name) : undefined;
}

/**
 * A kill succeeds once the victims' Services and Clusters show it. Otherwise the next step could delete a Cluster
 * that was about to fail, and the Scenario would pass by mistake.
 */
export async function afterKill(pass: ChaosPass, victims: Victim[]): Promise<Observed> {
  const fields = { victims, startTime: pass.chaos.status?.startTime ?? timestamp(pass.now()) };
  const message = `killed ${someOf(victims.map(({ name }) => name))}`;
  for (const victim of victims) {
    const owner = await unawareOwner(pass, victim);
    // The phase stays Pending until the owner shows the failure, so that a step that waits for the fault to run does
    // not start too soon.
    if (owner)
      return {
        phase: "Pending",
        message: `${message}; waiting for its ${owner.kind.kind} to notice`,
        fields,
        dependencies: [owner],
      };
  }
  return { phase: "Success", message, fields };
}

export async function killPods(pass: ChaosPass): Promise<Observed> {
  const { client, chaos, fault } = pass;
  const { victims, startTime } = chaos.status ?? {};
  if (!victims) return choose(pass);
  const { namespace } = chaos.metadata;
  const kill = (victim: Victim): Promise<void> =>
    client.delete(pods, { metadata: { ...victim, namespace } }, fault.spec.gracePeriod ?? 0);
  if (!startTime) await inBatches(victims, kill);
  return afterKill(pass, victims);
}
