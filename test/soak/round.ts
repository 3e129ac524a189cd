import { miniClusters } from "../../src/kinds/minicluster/api/minicluster.ts";
import { jobs } from "../../src/kube/resources.ts";
import { until } from "../support/until.ts";
import { addBlocked, addImpostor } from "./bystanders.ts";
import { faults, harmless } from "./faults.ts";
import * as promises from "./promises.ts";
import { createWork, kinds } from "./work.ts";

/** A Call may lose a command only if a fault or a change of leader came while it had not ended. */
async function excuseCalls(site, works, since) {
  for (const work of works.filter(({ kind, isDeleted }) => kind.isFragile && !isDeleted)) {
    const { completionTime } = (await site.get(work.kind.resource, work.name)).status ?? {};
    work.isDisturbed ||= !(Date.parse(completionTime) < since - 1000);
  }
}

/**
 * Injects the named faults while work arrives, then checks the six promises. Resolves with those that are broken.
 * Noticing a stall, and the longest pause between retries, each take a minute. `isHurried` waits for neither.
 */
export async function runRound({ site, fleet, random, mix, isHurried, isLast }, names) {
  const works = [];
  const bystanders = [];
  const addWork = async (kind = random.pick(mix)) => {
    const work = await createWork(site, random, kind);
    works.push(work);
    if (!kind.isFragile) bystanders.push(await addImpostor(site, work));
    return work;
  };
  const round = { site, fleet, random, works, addWork, stalled: [] };
  const known = [...(await promises.inventory(site)).keys()];

  fleet.start();
  for (const kind of new Set(mix)) if (kind !== kinds.call) await addWork(kind);
  const blocked = await addBlocked(site, `blocked-${works[0].name}`);
  bystanders.push(blocked);
  for (const { name } of works) await until(() => site.get(jobs, name));
  await fleet.stop();
  const broken = await promises.checkOutlives(site, works);
  fleet.start();

  for (const name of names) {
    const [leader, since] = [await fleet.leader(), Date.now()];
    await faults[name](round);
    if (isHurried) for (const connection of round.stalled.splice(0)) setTimeout(connection.cut, 2000);
    if (!harmless.includes(name) || leader !== (await fleet.leader())) await excuseCalls(site, works, since);
  }
  const [leader, since] = [await fleet.leader(), Date.now()];
  await promises.watchUntil(site, works);
  if (leader !== (await fleet.leader())) await excuseCalls(site, works, since);
  broken.push(
    ...(await promises.checkOutcomes(site, works)),
    ...(await promises.checkSecrecy(site, fleet.log)),
  );
  await site.delete(miniClusters, blocked.object.metadata.name);
  broken.push(...(await promises.checkQuiet(site, isLast && !isHurried ? 65 : 11)));
  known.push(...bystanders.map(({ object }) => object.metadata.uid));
  if (broken.length === 0) broken.push(...(await promises.checkLeaks(site, works, known)));
  broken.push(...(await promises.checkBystanders(site, bystanders)));
  return { broken, works };
}
