/** Faults that strike the workspace of a MiniCluster. Each resolves with whether it has happened. */
import { ignoring } from "../../src/kube/errors.ts";
import { jobs } from "../../src/kube/resources.ts";
import { deletePod, evict } from "../support/outcomes.ts";
import { client } from "../support/site.ts";
import { killContainer, whileUnended } from "./live-work.ts";
import { retrying } from "./retry.ts";
import { beginOutage, isInOutage, servingPods, workspaceNameOf } from "./workspaces.ts";

function striking(strike) {
  return async ({ site, random }, work) => {
    let pod;
    const isServed = async () => (pod = (await servingPods(site)).get(workspaceNameOf(work)));
    if (!(await whileUnended(site, work, isServed))) return false;
    const outage = beginOutage(work, pod);
    const hasHappened = !!(await retrying(() => strike(pod, site)).catch(ignoring(404)));
    if (!hasHappened) outage.to = Date.now();
    // The other half of the time, the next fault or the end of the work comes while the workspace is down.
    if (random.below(2) === 0) await whileUnended(site, work, () => !isInOutage(work));
    return hasHappened;
  };
}

export const workspaceFaults = {
  "evict a workspace's pod": striking(evict),
  "kill a workspace's container": striking(killContainer),
  "delete a workspace's pod by force": striking((pod) => deletePod(pod, 0)),
  "delete a workspace's Job": striking(async ({ metadata }, site) => {
    const job = await site.get(jobs, metadata.labels["job-name"]);
    if (job) await client.delete(jobs, job);
    return job;
  }),
};
