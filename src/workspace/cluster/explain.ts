import { containerProblem, describeWait, oneLine } from "../../controller/pods.ts";
import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import type { ConfigMap, Job, KubeObject, Pod } from "../../kube/objects.ts";
import { claims, events } from "../../kube/resources.ts";
import { noClass } from "../api/spec.ts";
import { nameOf, whyNoClaim } from "./objects.ts";

/** Says why a workspace's pod does not run. */

/** A start that takes no longer than this is ordinary. */
const usualStartMs = 10_000;

export interface Claim extends KubeObject {
  spec?: { storageClassName?: string; resources?: { requests?: { storage?: string } } };
  status?: { phase?: string; capacity?: { storage?: string } };
}

async function latestEvent(
  client: Client,
  { metadata }: KubeObject,
  isTelling: (reason: string) => boolean,
): Promise<string | undefined> {
  const selection = { namespace: metadata.namespace, fieldSelector: `involvedObject.uid=${metadata.uid}` };
  const found = (await client.list(events, selection).catch(ignoring(403))) ?? [];
  const [latest] = found
    .filter(({ reason = "" }) => isTelling(reason))
    .sort(
      (a, b) =>
        Number(b.type === "Warning") - Number(a.type === "Warning") ||
        (b.lastTimestamp ?? "").localeCompare(a.lastTimestamp ?? ""),
    );
  return latest && oneLine(latest.message);
}

async function describeClaim(client: Client, record: ConfigMap): Promise<string | undefined> {
  const claim: Claim | undefined = whyNoClaim(record) ? undefined : await client.get(claims, record.metadata);
  if (claim?.status?.phase !== "Pending") return undefined;
  const cause = await latestEvent(client, claim, (reason) => !reason.startsWith("WaitFor"));
  const remedy = `if it never is, delete the workspace or its job, and give --workspace-class another class, or ${noClass}`;
  return (
    cause &&
    `its claim ${claim.metadata.name}, of the class ${claim.spec?.storageClassName}, is not bound (${cause}); ${remedy}`
  );
}

async function describePod(client: Client, record: ConfigMap, pod: Pod): Promise<string> {
  if (pod.metadata.deletionTimestamp)
    return `its pod ${pod.metadata.name} is stopping, and is replaced once it has stopped`;
  if (pod.status?.phase === "Running" && pod.status.containerStatuses?.[0]?.state?.running)
    return `the node ${pod.spec?.nodeName} of its pod does not answer`;
  const lastWords = oneLine(pod.status?.containerStatuses?.[0]?.lastState?.terminated?.message).replace(
    /^muster: /,
    "",
  );
  const problem = containerProblem(pod)?.detail;
  if (problem) return `${problem}${lastWords.startsWith("the workspace") ? `: ${lastWords}` : ""}`;
  return (
    (await describeClaim(client, record)) ??
    (await latestEvent(client, pod, (reason) => reason.startsWith("Failed") && !!pod.spec?.nodeName)) ??
    describeWait(pod)
  );
}

/** What holds the pod back. It is unset while the pod has had no more than the usual time to start. */
export async function explainWait(
  client: Client,
  record: ConfigMap,
  job: Job | undefined,
  pod: Pod | undefined,
): Promise<string | undefined> {
  const since = Date.parse((pod ?? job)?.metadata.creationTimestamp ?? "");
  if (Date.now() < since + usualStartMs) return undefined;
  if (pod) return describePod(client, record, pod);
  if (!job) return undefined;
  if (job.spec?.suspend) return `its Job ${job.metadata.name} is suspended, by a queue or by hand`;
  const refusal = await latestEvent(client, job, (reason) => reason === "FailedCreate");
  return refusal
    ? `its pod is ${refusal.replace(/^.*pods "[^"]*" is /, "")}`
    : "its pod was lost, and is being replaced";
}

/** The warning for a workspace that has no claim. */
export function describeNoClaim(record: ConfigMap): string | undefined {
  const why = whyNoClaim(record);
  return (
    why &&
    `the workspace ${nameOf(record)} has no claim, since ${why}; its pod stays up, and its files are lost if that pod is`
  );
}
