import { virtualObjects } from "../../src/kinds/call/api/virtual-object.ts";
import {
  configMaps,
  events,
  jobs,
  networkPolicies,
  pods,
  secrets,
  services,
} from "../../src/kube/resources.ts";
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
  if (claim === "succeeded" || claim === "failed") return hasRun && work.fails === (claim === "failed");
  return work.isDisturbed && (claim === "unknown" || (claim === "not run" && !hasRun));
}

async function checkWork(site, work) {
  const marks = await work.kind.marks(site, work);
  const broken = marks.length > new Set(marks).size ? [`2, no reruns: it ran as ${marks}`] : [];
  if (!work.isDeleted) {
    const { metadata, status = {} } = await site.get(work.kind.resource, work.name);
    if (!status.completionTime) {
      const job = (await site.get(jobs, work.name))?.status;
      return [
        ...broken,
        `1, true outcome: it is stuck at "${status.message}", with a Job at ${JSON.stringify(job)}`,
      ];
    }
    // One rank's failure may end the others before they leave a mark.
    const hasRun = (part) => marks.includes(part) || (work.fails && !work.kind.isFragile && marks.length > 0);
    const claims = work.kind.claims(status, work);
    for (const [part, claim] of Object.entries(claims))
      if (!isTrue(claim, hasRun(part), work))
        broken.push(
          `1, true outcome: ${part} is said to be "${claim}" (${status.message}), and ran as [${marks}]`,
        );
    if (metadata.generation !== 1) broken.push("4, only its own: its spec was edited");
    const isWhole = Object.values(claims).every((claim) => claim === "succeeded");
    if (isWhole && site.has(work.id) && site.read(`${work.id}.text`) !== work.text)
      broken.push("6, text stays text: a value was changed");
  }
  return broken;
}

export function watchUntil(site, works) {
  const hasEnded = async (work) =>
    work.isDeleted || (await site.get(work.kind.resource, work.name)).status?.completionTime;
  return holdsWithin(150, async () => (await Promise.all(works.map(hasEnded))).every(Boolean));
}

/** Compares what status says with what really ran. */
export async function checkOutcomes(site, works) {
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
  const essence = ({ metadata, spec } = {}) =>
    JSON.stringify([{ ...metadata, resourceVersion: "", managedFields: "" }, spec]);
  const now = await Promise.all(bystanders.map(({ kind, object }) => site.get(kind, object.metadata.name)));
  return bystanders
    .filter(({ object }, index) => essence(object) !== essence(now[index]))
    .map(({ kind }) => `promise 4, only its own: another's ${kind.kind} was changed`);
}

export async function checkQuiet({ proxy }, seconds) {
  const isQuiet = await holdsWithin(seconds + 70, async () => {
    const before = proxy.work().length;
    return !(await holdsWithin(seconds, () => proxy.work().length > before));
  });
  return isQuiet ? [] : [`promise 5, quiet: it still asks for ${proxy.work().at(-1).url}`];
}

export async function checkSecrecy(site, log) {
  const texts = (await site.list(secrets)).flatMap(({ data }) => Object.values(data).map(atob));
  const keys = [login.password, ...texts.flatMap((text) => /secret-key = "(.*)"/.exec(text)?.[1] ?? [])];
  if (keys.length === 1) throw new Error("there is no CURVE key to look for");
  const seen =
    log +
    JSON.stringify(await Promise.all([configMaps, events, ...site.kinds()].map((kind) => site.list(kind))));
  return keys.some((key) => seen.includes(key))
    ? ["promise 6, text stays text: a key or password is outside its Secret"]
    : [];
}

/** Everything in the namespace that could be a child, by UID. */
export async function inventory(site) {
  const kinds = [jobs, pods, configMaps, secrets, services, networkPolicies, virtualObjects];
  const lists = await Promise.all(kinds.map((kind) => site.list(kind)));
  return new Map(
    lists.flatMap((found, index) =>
      found.map(({ metadata }) => [metadata.uid, `${kinds[index].kind} ${metadata.name}`]),
    ),
  );
}

/** Deletes the work, after which nothing may remain but the `known` UIDs. */
export async function checkLeaks(site, works, known) {
  for (const { kind, name, uid } of works)
    await client.delete(kind.resource, { metadata: { namespace: site.namespace, name, uid } });
  const left = async () => [...(await inventory(site))].filter(([uid]) => !known.includes(uid));
  await holdsWithin(120, async () => (await left()).length === 0);
  return (await left()).map(([, name]) => `promise 4, only its own: the ${name} has outlived its owner`);
}
