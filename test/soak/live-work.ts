/** Finds, waits for and kills the pods of work that is under way. */
import { setTimeout } from "node:timers/promises";
import { hasEnded } from "../../src/controller/pods.ts";
import { pods } from "../../src/kube/resources.ts";
import { runOnNode } from "../support/nodes.ts";
import { holdsWithin } from "./promises.ts";

export async function livePods(site, { name }) {
  return (await site.list(pods, `job-name=${name}`)).filter(
    (pod) => !hasEnded(pod) && !pod.metadata.deletionTimestamp,
  );
}

/** Waits for `test`, and resolves with false if the work ends first or nothing happens. */
export async function whileUnended(site, work, test) {
  let hasPassed = false;
  await holdsWithin(240, async () => {
    hasPassed = await test();
    return hasPassed || (await setTimeout(500), (await site.status(work.name)).completionTime);
  });
  return !!hasPassed;
}

/** Kills a pod's first container, and resolves with whether that has happened. Its node may have been stopped meanwhile. */
export function killContainer({ spec, status }) {
  const id = status.containerStatuses[0].containerID.split("//")[1];
  return runOnNode(spec.nodeName, ...`ctr -n k8s.io tasks kill --signal KILL ${id}`.split(" ")).then(
    () => true,
    () => false,
  );
}
