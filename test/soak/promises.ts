import { setTimeout } from "node:timers/promises";
import { virtualObjects } from "../../src/api/frisbee/virtual-object.ts";
import { configMaps, jobs, networkPolicies, pods, secrets, services } from "../../src/kube/resources.ts";
import { login } from "../support/grid.ts";
import { client } from "../support/site.ts";
import { until } from "../support/until.ts";

/* Each check resolves with the promises that it found broken, in words. */

const holdsWithin = (seconds, test) =>
  until(test, seconds).then(
    () => true,
    () => false,
  );
const nameOf = ({ kind, name, id }) => `${kind.resource.kind} ${name} (${id})`;

function isTrue(claim, hasRun, work) {
  if (claim === "unknown") return work.isDisturbed || work.kind.isFragile;
  return claim === "not run" ? !hasRun : hasRun && work.fails === (claim === "failed");
}

async function checkWork(site, work) {
  const marks = await work.kind.marks(site, work);
  const broken = marks.length > new Set(marks).size ? [`2, no reruns: it ran as ${marks}`] : [];
  if (!work.isDeleted) {
    const { metadata, status = {} } = await site.get(work.kind.resource, work.name);
    if (!status.completionTime)
      return [...broken, `1, true outcome: it is stuck at ${JSON.stringify(status)}`];
    // One rank's failure may end the others before they leave a mark.
    const hasRun = (part) => marks.includes(part) || (work.fails && !work.kind.isFragile && marks.length > 0);
    for (const [part, claim] of Object.entries(work.kind.claims(status, work)))
      if (!isTrue(claim, hasRun(part), work))
        broken.push(
          `1, true outcome: ${part} is said to be "${claim}" (${status.message}), and ran as [${marks}]`,
        );
    if (metadata.generation !== 1) broken.push("4, only its own: its spec was edited");
    // A command that was stopped may have left the file empty.
    if (![work.text, ""].includes(site.read(`${work.id}.text`)))
      broken.push("6, text stays text: a value was changed");
  }
  return broken;
}

/** Waits for the work to end, then compares what status says with what really ran. */
export async function checkOutcomes(site, works) {
  const hasEnded = async (work) =>
    work.isDeleted || (await site.get(work.kind.resource, work.name)).status?.completionTime;
  await holdsWithin(150, async () => (await Promise.all(works.map(hasEnded))).every(Boolean));
  const broken = [];
  for (const work of works)
    broken.push(...(await checkWork(site, work)).map((text) => `${nameOf(work)}: promise ${text}`));
  return broken;
}

/** To be called with every operator stopped, for work that has its Job. */
export async function checkOutlives(site, works) {
  const hasEnded = async ({ name }) =>
    (await site.get(jobs, name)).status.conditions?.some(
      ({ type }) => type === "Complete" || type === "Failed",
    );
  const isDone = await holdsWithin(120, async () => (await Promise.all(works.map(hasEnded))).every(Boolean));
  return isDone ? [] : ["promise 3, work outlives the operator: a Job did not end without it"];
}

export async function checkBystanders(site, bystanders) {
  const now = await Promise.all(bystanders.map(({ kind, object }) => site.get(kind, object.metadata.name)));
  return bystanders
    .filter(({ object }, index) => object.metadata.resourceVersion !== now[index]?.metadata.resourceVersion)
    .map(({ kind }) => `promise 4, only its own: another's ${kind.kind} was changed`);
}

export async function checkQuiet({ proxy }) {
  const isQuiet = await holdsWithin(70, async () => {
    const before = proxy.work().length;
    await setTimeout(3000);
    return proxy.work().length === before;
  });
  return isQuiet ? [] : [`promise 5, quiet: it still asks for ${proxy.work().at(-1).url}`];
}

export async function checkSecrecy(site, log) {
  const texts = (await site.list(secrets)).flatMap(({ data }) => Object.values(data).map(atob));
  const keys = [login.password, ...texts.flatMap((text) => /secret-key = "(.*)"/.exec(text)?.[1] ?? [])];
  const seen =
    log + JSON.stringify(await Promise.all([configMaps, ...site.kinds()].map((kind) => site.list(kind))));
  return keys.some((key) => seen.includes(key))
    ? ["promise 6, text stays text: a key or password is outside its Secret"]
    : [];
}

/** Deletes the work, after which nothing of it may remain. */
export async function checkLeaks(site, works) {
  for (const { kind, name, uid } of works)
    await client.delete(kind.resource, { metadata: { namespace: site.namespace, name, uid } });
  let left = [];
  await holdsWithin(120, async () => {
    const kinds = [jobs, pods, configMaps, secrets, services, networkPolicies, virtualObjects];
    const lists = await Promise.all(kinds.map((kind) => site.list(kind)));
    left = lists.flatMap((found, index) =>
      found
        .filter(({ metadata }) => metadata.ownerReferences)
        .map(({ metadata }) => `${kinds[index].kind} ${metadata.name}`),
    );
    return left.length === 0;
  });
  return left.map((name) => `promise 4, only its own: the ${name} has outlived its owner`);
}
