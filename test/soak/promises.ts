import { virtualObjects } from "../../src/frisbee/call/api/virtual-object.ts";
import {
  claims,
  configMaps,
  events,
  jobs,
  networkPolicies,
  pods,
  secrets,
  services,
} from "../../src/kube/resources.ts";
import { workspaceLabel } from "../../src/workspace/api/names.ts";
import { login } from "../support/infinispan-server.ts";
import { client } from "../support/site.ts";
import { until } from "../support/until.ts";

/* Each check resolves with a line for each broken promise: the promise's name, then what happened. */

export const holdsWithin = (seconds, test) =>
  until(test, seconds).then(
    () => true,
    () => false,
  );
export const nameOf = ({ kind, name, id }) => `${kind.resource.kind} ${name} (${id})`;

/** Selects the pods of Jobs, but for those that serve workspaces. */
export const podsOfWork = `job-name,!${workspaceLabel}`;

function isTrue(outcome, hasRun, work) {
  if (outcome === "succeeded" || outcome === "failed") return hasRun && work.fails === (outcome === "failed");
  return work.mayBeUnknown && (outcome === "unknown" || (outcome === "not run" && !hasRun));
}

/** Checks a Call or a Batch, no part of which may ever run twice. `status` is unset if the work has no result. */
async function checkParts(site, work, status) {
  const marks = await work.kind.marks(site, work);
  const broken = marks.length > new Set(marks).size ? [`no reruns: it ran as ${marks}`] : [];
  for (const [part, outcome] of Object.entries(status ? work.kind.reported(status, work) : {}))
    if (!isTrue(outcome, marks.includes(part), work))
      broken.push(
        `true outcome: ${part} is said to be "${outcome}" (${status.message}), and ran as [${marks}]`,
      );
  return broken;
}

/** What happened to work that is stuck, and what its pods do. They are deleted before the round is reported. */
async function describeStuck(site, { name, runtime, nodeLoss, losses }) {
  const lines = [JSON.stringify({ runtime, nodeLoss, losses })];
  for (const { metadata, spec, status } of await site.list(pods, `job-name=${name}`)) {
    lines.push(
      JSON.stringify([metadata.name, spec.nodeName, status.podIP, status.phase, metadata.annotations]),
    );
    const look = (...args) => site.kubectl(...args).then(({ stdout, stderr }) => stdout + stderr);
    lines.push(await look("logs", metadata.name, "--tail=10"));
    lines.push(
      await look("exec", metadata.name, "--", "sh", "-c", "ps -eHo pid,stat,wchan,args; cat /proc/net/tcp"),
    );
  }
  return lines.join("\n");
}

async function checkWork(site, work) {
  const check = work.kind.check ?? checkParts;
  if (work.isDeleted) return check(site, work);
  const { metadata, status = {} } = await site.get(work.kind.resource, work.name);
  if (!status.completionTime) {
    const job = JSON.stringify((await site.get(jobs, work.name))?.status);
    return [
      ...(await check(site, work)),
      `no silent wait: it is stuck at "${status.message}", with a Job at ${job}\n${await describeStuck(site, work)}`,
    ];
  }
  const broken = await check(site, work, status);
  if (metadata.generation !== 1 + (work.edits ?? 0)) broken.push("only its own: its spec was edited");
  const allSucceeded = Object.values(work.kind.reported(status, work)).every(
    (outcome) => outcome === "succeeded",
  );
  if (allSucceeded && site.has(work.id) && site.read(`${work.id}.text`) !== work.text)
    broken.push("text stays text: a value was changed");
  return broken;
}

export function waitForEnd(site, works) {
  let waiting = works.filter(({ isDeleted }) => !isDeleted);
  return holdsWithin(300, async () => {
    const found = await Promise.all(waiting.map(({ kind, name }) => site.get(kind.resource, name)));
    waiting = waiting.filter((_, index) => !found[index].status?.completionTime);
    return waiting.length === 0;
  });
}

/** A MiniCluster has its result before the last of its tasks have saved their state. */
export function waitForTasks(site) {
  const isRunning = ({ metadata, status }) => metadata.deletionTimestamp || status.phase === "Running";
  return holdsWithin(90, async () => !(await site.list(pods, podsOfWork)).some(isRunning));
}

/** Compares what status says with what really ran. */
export async function checkOutcomes(site, works) {
  const broken = [];
  for (const work of works)
    broken.push(...(await checkWork(site, work)).map((text) => `${nameOf(work)}: ${text}`));
  return broken;
}

/** A fault may excuse an unknown outcome, but a round in which every outcome is unknown proves nothing. */
export async function checkProgress(site, works) {
  for (const work of works.filter(({ isDeleted }) => !isDeleted)) {
    const { status = {} } = await site.get(work.kind.resource, work.name);
    const outcomes = Object.values(work.kind.reported(status, work));
    if (outcomes.includes("succeeded") || outcomes.includes("failed")) return [];
  }
  return ["true outcome: none of the work has a known outcome"];
}

/** Checks that Jobs end by themselves. Call it with every operator stopped, for work that has its Job. */
export async function checkOutlives(site, works) {
  const hasEnded = async ({ name }) =>
    (await site.get(jobs, name)).status.conditions?.some(
      ({ type }) => type === "Complete" || type === "Failed",
    );
  const isDone = await holdsWithin(120, async () => (await Promise.all(works.map(hasEnded))).every(Boolean));
  return isDone ? [] : ["work outlives the operator: a Job did not end without it"];
}

export async function checkForeignObjects(site, foreignObjects) {
  const comparable = ({ metadata, spec } = {}) =>
    JSON.stringify([{ ...metadata, resourceVersion: "", managedFields: "" }, spec]);
  const now = await Promise.all(
    foreignObjects.map(({ kind, object }) => site.get(kind, object.metadata.name)),
  );
  return foreignObjects
    .filter(({ object }, index) => comparable(object) !== comparable(now[index]))
    .map(({ kind }) => `only its own: another's ${kind.kind} was changed`);
}

export async function checkQuiet({ proxy }, seconds) {
  const isQuiet = await holdsWithin(seconds + 70, async () => {
    const before = proxy.work().length;
    return !(await holdsWithin(seconds, () => proxy.work().length > before));
  });
  return isQuiet ? [] : [`quiet: it still asks for ${proxy.work().at(-1).url}`];
}

export async function checkSecrecy(site, log) {
  const texts = (await site.list(secrets)).flatMap(({ data }) => Object.values(data).map(atob));
  const keys = [
    login.password,
    ...texts.flatMap((text) => /(?<=secret-key = ").*(?=")|^[0-9a-f]{64}$/m.exec(text) ?? []),
  ];
  if (keys.length === 1) throw new Error("there is no key to look for");
  const seen =
    log +
    JSON.stringify(await Promise.all([configMaps, events, ...site.kinds()].map((kind) => site.list(kind))));
  return keys.some((key) => seen.includes(key))
    ? ["text stays text: a key or password is outside its Secret"]
    : [];
}

/** Everything in the namespace that could be a child, by UID. */
export async function inventory(site) {
  const kinds = [jobs, pods, claims, configMaps, secrets, services, networkPolicies, virtualObjects];
  const lists = await Promise.all(kinds.map((kind) => site.list(kind)));
  return new Map(
    lists.flatMap((found, index) =>
      found.map(({ metadata }) => [metadata.uid, `${kinds[index].kind} ${metadata.name}`]),
    ),
  );
}

/** Deletes the work, after which nothing may remain but the `known` UIDs. */
export async function checkLeaks(site, works, known) {
  const left = async () => [...(await inventory(site))].filter(([uid]) => !known.includes(uid));
  if ((await left()).length === 0) throw new Error("the work has no children that could be left behind");
  for (const { kind, name, uid } of works)
    await client.delete(kind.resource, { metadata: { namespace: site.namespace, name, uid } });
  await holdsWithin(120, async () => (await left()).length === 0);
  return (await left()).map(([, name]) => `only its own: the ${name} has outlived its owner`);
}
