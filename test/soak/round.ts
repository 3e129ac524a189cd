import { miniClusters } from "../../src/kinds/minicluster/api/minicluster.ts";
import { jobs } from "../../src/kube/resources.ts";
import { until } from "../support/until.ts";
import { faults, faultsThatLoseNothing } from "./faults.ts";
import { addBlockedCluster, addLookalikePod } from "./foreign-objects.ts";
import * as promises from "./promises.ts";
import { createWork, kinds } from "./work.ts";

/** A Call may lose a command only if a fault or a change of leader came while it had not ended. */
async function allowUnknownOutcomes(site, works, since) {
  for (const work of works.filter(({ kind, isDeleted }) => kind.dependsOnOperator && !isDeleted)) {
    const { completionTime } = (await site.get(work.kind.resource, work.name)).status ?? {};
    work.mayBeUnknown ||= !(Date.parse(completionTime) < since - 1000);
  }
}

/**
 * Injects the named faults while work arrives, then checks Muster's promises. Resolves with those that are broken.
 * The operator takes a minute to notice a stalled connection, and pauses up to a minute between retries.
 * With `skipsLongWaits` the round cuts stalled connections itself, and listens for retries only briefly.
 */
export async function runRound({ site, operators, random, mix, skipsLongWaits, isLast }, names) {
  const works = [];
  const foreignObjects = [];
  const addWork = async (kind = random.pick(mix)) => {
    const work = await createWork(site, random, kind);
    works.push(work);
    if (!kind.dependsOnOperator) foreignObjects.push(await addLookalikePod(site, work));
    return work;
  };
  const round = { site, operators, random, works, addWork, stalled: [] };
  const known = [...(await promises.inventory(site)).keys()];

  operators.start();
  for (const kind of new Set(mix)) if (kind !== kinds.call) await addWork(kind);
  const blocked = await addBlockedCluster(site, `blocked-${works[0].name}`);
  foreignObjects.push(blocked);
  for (const { name } of works) await until(() => site.get(jobs, name));
  await operators.stop();
  const broken = await promises.checkOutlives(site, works);
  operators.start();

  for (const name of names) {
    const [leader, since] = [await operators.leader(), Date.now()];
    await faults[name](round);
    if (skipsLongWaits) for (const connection of round.stalled.splice(0)) setTimeout(connection.cut, 2000);
    if (!faultsThatLoseNothing.includes(name) || leader !== (await operators.leader()))
      await allowUnknownOutcomes(site, works, since);
  }
  const [leader, since] = [await operators.leader(), Date.now()];
  await promises.waitForEnd(site, works);
  if (leader !== (await operators.leader())) await allowUnknownOutcomes(site, works, since);
  broken.push(
    ...(await promises.checkOutcomes(site, works)),
    ...(await promises.checkProgress(site, works)),
    ...(await promises.checkSecrecy(site, operators.log)),
  );
  await site.delete(miniClusters, blocked.object.metadata.name);
  broken.push(...(await promises.checkQuiet(site, isLast && !skipsLongWaits ? 65 : 11)));
  known.push(...foreignObjects.map(({ object }) => object.metadata.uid));
  if (broken.length === 0) broken.push(...(await promises.checkLeaks(site, works, known)));
  broken.push(...(await promises.checkForeignObjects(site, foreignObjects)));
  return { broken, works };
}
