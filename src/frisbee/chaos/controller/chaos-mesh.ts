import type { Child } from "../../../controller/children.ts";
import { createChild } from "../../../controller/children.ts";
import { dependencyOn } from "../../../controller/dependency-watch.ts";
import { ownerReferences } from "../../../controller/ownership.ts";
import { oneLine } from "../../../controller/pods.ts";
import type { KubeObject } from "../../../kube/objects.ts";
import { timestamp } from "../../../kube/objects.ts";
import { shortName } from "../../../schema/fields.ts";
import { labels } from "../../names.ts";
import { chaosObjects } from "../api/chaos.ts";
import type { Fault } from "../api/fault.ts";
import { chaosMeshResource, isOneShot } from "../api/fault.ts";
import type { ChaosPass, Observed } from "./context.ts";
import { afterKill, selectsNothing } from "./pod-kill.ts";

/** Every fault but `pod-kill` is handed to Chaos Mesh, as an object that the Chaos owns. */

interface Target {
  /** The pod as `namespace/name`, which may be followed by a container. */
  id: string;
  injectedCount?: number;
  events?: { type: string; message?: string }[];
}

interface MeshObject extends KubeObject {
  spec?: object;
  status?: {
    conditions?: { type: string; status: string }[];
    experiment?: { desiredPhase?: string; containerRecords?: Target[] };
  };
}

/** How long Chaos Mesh has to find a pod. It would go on looking for ever. */
const selectionMs = 30_000;

export function meshObjectOf(chaos: KubeObject, { kind, spec }: Fault): Child<MeshObject> {
  const { name, namespace, labels: own } = chaos.metadata;
  const annotations = { ...chaos.metadata.annotations };
  delete annotations["kubectl.kubernetes.io/last-applied-configuration"];
  const ownLabels = { ...own, [labels.createdBy]: shortName(name) };
  const metadata = {
    name,
    namespace,
    labels: ownLabels,
    annotations,
    ownerReferences: ownerReferences(chaosObjects, chaos),
  };
  return { kind: chaosMeshResource(kind), object: { metadata, spec }, isStrict: true };
}

function lastFailure(records: Target[]): string {
  const failure = records.flatMap(({ events = [] }) => events).findLast(({ type }) => type === "Failed");
  return failure ? `: ${oneLine(failure.message)}` : "";
}

function whileUnselected({ fault, now }: ChaosPass, { metadata, status }: MeshObject): Observed {
  const requeueAt = Date.parse(metadata.creationTimestamp ?? "") + selectionMs;
  if (now() < requeueAt && status?.experiment?.desiredPhase !== "Stop")
    return { phase: "Pending", message: "waiting for Chaos Mesh to select pods", requeueAt };
  if (status?.conditions) return selectsNothing(fault);
  return {
    phase: "Failed",
    message: `Chaos Mesh has not acted on the fault in ${selectionMs / 1000} s; see whether its controller runs`,
  };
}

async function summarizeFault(pass: ChaosPass, object: MeshObject): Promise<Observed> {
  const { conditions = [], experiment = {} } = object.status ?? {};
  const { desiredPhase, containerRecords: records = [] } = experiment;
  const holds = (type: string): boolean =>
    conditions.some((each) => each.type === type && each.status === "True");
  if (holds("Paused")) return { phase: "Failed", message: "the fault was paused" };
  if (!holds("Selected")) return whileUnselected(pass, object);
  if (holds("AllInjected") && isOneShot(pass.fault))
    return afterKill(
      pass,
      [...new Set(records.map(({ id }) => id.split("/")[1] ?? ""))].map((name) => ({ name })),
    );
  if (desiredPhase !== "Stop") {
    if (!holds("AllInjected"))
      return { phase: "Pending", message: `the fault is being injected${lastFailure(records)}` };
    return {
      phase: "Running",
      message: "the fault is in effect",
      fields: { startTime: pass.chaos.status?.startTime ?? timestamp(pass.now()) },
    };
  }
  // A fault whose injection always failed also counts as recovered when its time is over.
  const missed = records.find(({ injectedCount }) => injectedCount === 0);
  if (missed)
    return {
      phase: "Failed",
      message: `the fault was never injected into ${missed.id}${lastFailure([missed])}`,
    };
  if (holds("AllRecovered"))
    return { phase: "Success", message: "the fault has had its duration, and is removed" };
  return { phase: "Running", message: "the fault is being removed" };
}

export async function handOver(pass: ChaosPass): Promise<Observed> {
  const { client, chaos, fault } = pass;
  const child = meshObjectOf(chaos, fault);
  const known = chaos.status?.faultUID;
  const object = known
    ? await client.get(child.kind, chaos.metadata)
    : await createChild(client, chaos, child);
  if (!object || object.metadata.deletionTimestamp || object.metadata.uid !== (known ?? object.metadata.uid))
    return { phase: "Failed", message: `the ${fault.kind} was deleted before it ended` };
  const { namespace, name, uid, creationTimestamp } = object.metadata;
  const observed = await summarizeFault(pass, object);
  return {
    dependencies: [dependencyOn(child.kind, namespace, name)],
    ...observed,
    fields: { ...observed.fields, faultUID: uid, lastScheduleTime: creationTimestamp },
  };
}
