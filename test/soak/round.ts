import { virtualObjects } from "../../src/api/frisbee/virtual-object.ts";
import { configMaps, jobs } from "../../src/kube/resources.ts";
import { until } from "../support/until.ts";
import { faults } from "./faults.ts";
import * as promises from "./promises.ts";
import { createWork, kinds } from "./work.ts";

/** Objects that are labelled as the work's children are, but are no one's. */
async function addBystanders(site, { name }) {
  const labels = { "muster/minicluster": name, infinispan_batch: name, "muster/call": name };
  const add = async (kind) => ({
    kind,
    object: await site.add(kind, `beside-${name}`, { metadata: { labels } }),
  });
  return Promise.all([configMaps, virtualObjects].map(add));
}

/**
 * Injects the named faults while work arrives, then checks the six promises. Resolves with those that are broken.
 * A stall is noticed after about a minute; `isHurried` cuts the connection instead of waiting for that.
 */
export async function runRound({ site, fleet, random, mix, isHurried }, names) {
  const works = [];
  const addWork = async (kind = random.pick(mix)) =>
    works[works.push(await createWork(site, random, kind)) - 1];
  const round = { site, fleet, random, works, addWork, stalled: [] };
  const broken = [];

  fleet.start();
  for (const kind of new Set(mix)) if (kind !== kinds.call) await addWork(kind);
  const bystanders = await addBystanders(site, works[0]);
  for (const { name } of works) await until(() => site.get(jobs, name));
  await fleet.stop();
  broken.push(...(await promises.checkOutlives(site, works)));
  fleet.start();

  for (const name of names) {
    await fleet.leader();
    await faults[name](round);
    if (isHurried) for (const connection of round.stalled.splice(0)) setTimeout(connection.cut, 2000);
  }
  broken.push(...(await promises.checkOutcomes(site, works)));
  broken.push(...(await promises.checkQuiet(site)));
  broken.push(...(await promises.checkSecrecy(site, fleet.log)));
  if (broken.length === 0) broken.push(...(await promises.checkLeaks(site, works)));
  broken.push(...(await promises.checkBystanders(site, bystanders)));
  return { broken, works };
}
