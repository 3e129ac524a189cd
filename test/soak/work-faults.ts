/** Faults that strike one MiniCluster. Each resolves with whether it has happened, since the work may have ended first. */
import { setTimeout } from "node:timers/promises";
import { ignoring } from "../../src/kube/errors.ts";
import { attemptsOf, order } from "../support/marks.ts";
import { evict } from "../support/outcomes.ts";
import { killContainer, livePods, whileUnended } from "./live-work.ts";
import { miniCluster, release } from "./minicluster.ts";
import { retrying } from "./retry.ts";
import { workspaceFaults } from "./workspace-faults.ts";
import { isInOutage } from "./workspaces.ts";

/** Waits until every task of the latest attempt runs undisturbed, in a pod that is not leaving. */
function runs(site, work) {
  return whileUnended(site, work, async () => {
    const { tasks = [] } = attemptsOf(site, work.id).at(-1) ?? {};
    if (tasks.filter(({ events }) => events.length > 1 && !events.includes("signal")).length < work.size)
      return false;
    const live = (await livePods(site, work)).map(({ metadata }) => metadata.name);
    return tasks.every(({ pod }) => live.includes(pod));
  });
}

function obeys(action) {
  return ({ site, random }, work) => {
    order(site, work.id, action, random.below(work.size));
    const hasObeyed = ({ tasks }) => tasks.some(({ events }) => events.includes(action));
    return whileUnended(site, work, () => attemptsOf(site, work.id).some(hasObeyed));
  };
}

/** After these faults the work runs again. */
const losses = {
  "evict a pod": async ({ site, random }, work) => {
    const pod = random.pick(await livePods(site, work));
    if (!pod) return false;
    work.losses.push(`${pod.metadata.name} was evicted`);
    return !!(await retrying(() => evict(pod)).catch(ignoring(404)));
  },
  "suspend and resume": async ({ site }, work) => {
    const before = (await livePods(site, work)).map(({ metadata }) => metadata.uid);
    work.losses.push("it was suspended");
    work.edits += 2;
    await site.edit({ suspend: true }, work.name);
    const areLeaving = async () =>
      !(await livePods(site, work)).some(({ metadata }) => before.includes(metadata.uid));
    const hasHappened = await whileUnended(site, work, areLeaving);
    await site.edit({ suspend: false }, work.name);
    return hasHappened;
  },
};

/** After these it must not. */
const endings = {
  "crash a task": obeys("crash"),
  "run a task out of memory": obeys("memory"),
  "fill a pod's disk": async (round, work) => {
    work.mayBeUnknown = true;
    const hasHappened = await obeys("fill")(round, work);
    release(round.site, work);
    return hasHappened;
  },
  "kill a container": async ({ site, random }, work) => {
    const pod = random.pick(await livePods(site, work));
    if (!pod?.status.containerStatuses?.[0].containerID) return false;
    Object.assign(work, { mayBeUnknown: true, killedPod: pod.metadata.name });
    const hasHappened = await killContainer(pod);
    release(site, work);
    return hasHappened;
  },
};

export const workFaults = { ...losses, ...workspaceFaults, ...endings };

function canSuffer(work, name) {
  if (work.ending) return false;
  return name in workspaceFaults ? !!work.workspace : name in endings || work.losses.length < 2;
}

/**
 * Takes faults from `queue` until it is empty. Each MiniCluster suffers up to two losses, any faults of its workspace,
 * and then one ending. A short soak has each fault only once, so it gives all of these MiniClusters a workspace.
 * `fields` fixes settings that are otherwise left to chance.
 */
export async function injectWorkFaults(round, queue, fields = {}) {
  const { site, random } = round;
  while (queue.length > 0) {
    const needsWorkspace = round.isShort || queue[0] in workspaceFaults;
    const work = await round.addWork(miniCluster, { isHeld: true, needsWorkspace, ...fields });
    while (queue.length > 0 && canSuffer(work, queue[0])) {
      const name = queue.shift();
      // Some losses come while the pods start, or while they recover from the last fault.
      const isReady =
        name in losses && random.below(4) === 0
          ? await setTimeout(random.below(4000), true)
          : await runs(site, work);
      if (name in endings) work.ending = name;
      const isOver = !isReady || (await site.status(work.name)).completionTime;
      if (!isOver && (await workFaults[name](round, work))) round.injected.push(name);
      else {
        queue.push(name);
        work.ending = undefined;
        break;
      }
    }
    if (!work.ending) release(site, work);
  }
}

/**
 * Has one MiniCluster suffer each loss while its workspace is up, so that every round has checkpoints that must be
 * restored. By chance alone, all the losses of a short soak may come in outages. These are not counted as faults.
 */
export async function forceRestores(round) {
  const { site } = round;
  const work = await round.addWork(miniCluster, { isHeld: true, isSheltered: true });
  for (const lose of Object.values(losses))
    if ((await whileUnended(site, work, () => !isInOutage(work))) && (await runs(site, work)))
      await lose(round, work);
  release(site, work);
}
