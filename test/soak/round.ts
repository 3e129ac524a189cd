import { jobs } from "../../src/kube/resources.ts";
import { miniClusters } from "../../src/minicluster/api/minicluster.ts";
import { until } from "../support/until.ts";
import { addBlockedCluster, addLookalikePod } from "./foreign-objects.ts";
import { nodeFaults } from "./node-faults.ts";
import { faultsThatLoseNothing, operatorFaults } from "./operator-faults.ts";
import { pacing } from "./pacing.ts";
import * as promises from "./promises.ts";
import { watchWaits } from "./waits.ts";
import { createWork, kinds } from "./work.ts";
import { forceRestores, injectWorkFaults, workFaults } from "./work-faults.ts";
import { workspaceFaults } from "./workspace-faults.ts";
import { checkLasting, checkWorkspaces } from "./workspace-promises.ts";
import { lastingWorkspace, watchOutages } from "./workspaces.ts";

/** A Call may lose a command only if a fault or a change of leader came while it had not ended. */
async function allowUnknownOutcomes(site, works, since) {
  for (const work of works.filter(({ kind, isDeleted }) => kind.dependsOnOperator && !isDeleted)) {
    const { completionTime } = (await site.get(work.kind.resource, work.name)).status ?? {};
    work.mayBeUnknown ||= !(Date.parse(completionTime) < since - 1000);
  }
}

/** How many MiniClusters suffer faults of their own at a time. */
const lanes = 3;

async function injectOperatorFaults(round, names) {
  const { site, operators, works } = round;
  for (const name of names) {
    const [leader, since] = [await operators.leader(), Date.now()];
    await operatorFaults[name](round);
    round.injected.push(name);
    if (round.isShort) for (const connection of round.stalled.splice(0)) setTimeout(connection.cut, 2000);
    if (!faultsThatLoseNothing.includes(name) || leader !== (await operators.leader()))
      await allowUnknownOutcomes(site, works, since);
  }
}

async function injectNodeFaults(round, names) {
  for (const name of names) {
    await nodeFaults[name](round);
    round.injected.push(name);
  }
}

/** Faults of the operator, of nodes and of the work come side by side, and so also in combination. */
async function injectFaults(round, names) {
  // A workspace may take a minute to come back, so a short soak strikes a separate one with each fault, all at once.
  const apart = names.filter((name) => round.isShort && name in workspaceFaults);
  const queue = names.filter((name) => name in workFaults && !apart.includes(name));
  await Promise.all([
    injectOperatorFaults(
      round,
      names.filter((name) => name in operatorFaults),
    ),
    injectNodeFaults(
      round,
      names.filter((name) => name in nodeFaults),
    ),
    ...Array.from({ length: lanes }, () => injectWorkFaults(round, queue)),
    ...apart.map((name) => injectWorkFaults(round, [name], { isSheltered: true })),
    forceRestores(round),
  ]);
}

/**
 * Injects the named faults while work arrives, then checks Muster's promises. Resolves with those that are broken.
 * The operator takes a minute to notice a stalled connection, and pauses up to a minute between retries.
 * With `isShort` the round cuts stalled connections itself, and listens for retries only briefly.
 */
export async function runRound({ site, operators, random, mix, isShort, isLast }, names) {
  const works = [];
  const foreignObjects = [];
  const lasting = lastingWorkspace();
  const inTurn = pacing(site);
  const addWork = async (kind = random.pick(mix), fields = {}) => {
    const create = () => createWork(site, random, kind, { lasting, ...fields });
    const work = await (kind === kinds.miniCluster ? inTurn(create) : create());
    works.push(work);
    if (!kind.dependsOnOperator) foreignObjects.push(await addLookalikePod(site, work));
    return work;
  };
  const [broken, injected] = [[], []];
  const tally = { whole: 0, partial: 0, restored: 0 };
  const round = {
    site,
    operators,
    random,
    isShort,
    works,
    addWork,
    lasting,
    broken,
    injected,
    tally,
    stalled: [],
  };
  const known = [...(await promises.inventory(site)).keys()];

  operators.start();
  // The operator makes a temporary workspace only after the Job, so the work that must outlive it has the lasting one.
  for (const kind of new Set(mix))
    if (!kind.dependsOnOperator)
      await addWork(kind, kind === kinds.miniCluster ? { workspace: lasting } : {});
  const blocked = await addBlockedCluster(site, `blocked-${works[0].name}`);
  foreignObjects.push(blocked);
  for (const { name } of works) await until(() => site.get(jobs, name));
  await operators.stop();
  broken.push(...(await promises.checkOutlives(site, works)));
  operators.start();

  await addWork(kinds.scenario);
  const watching = new AbortController();
  const watched = Promise.all([watchWaits(round, watching.signal), watchOutages(round, watching.signal)]);
  await injectFaults(round, names).catch((error) => {
    watching.abort();
    throw error;
  });
  const [leader, since] = [await operators.leader(), Date.now()];
  await promises.waitForEnd(site, works);
  await promises.waitForTasks(site);
  watching.abort();
  await watched;
  if (leader !== (await operators.leader())) await allowUnknownOutcomes(site, works, since);
  broken.push(
    ...(await promises.checkOutcomes(site, works)),
    ...(await checkWorkspaces(round)),
    ...(await promises.checkProgress(site, works)),
    ...(await promises.checkSecrecy(site, operators.log)),
  );
  await site.delete(miniClusters, blocked.object.metadata.name);
  broken.push(...(await promises.checkQuiet(site, isLast && !isShort ? 65 : 11)));
  known.push(...foreignObjects.map(({ object }) => object.metadata.uid));
  broken.push(...(await checkLasting(round)));
  broken.push(...(await promises.checkLeaks(site, works, known)));
  broken.push(...(await promises.checkQuiet(site, 11)));
  broken.push(...(await promises.checkForeignObjects(site, foreignObjects)));
  return { broken, works, injected, tally };
}
