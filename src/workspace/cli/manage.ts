import type { Services } from "../../commands.ts";
import { hasCondition } from "../../controller/pods.ts";
import { pause } from "../../kube/backoff.ts";
import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import { byName, type ConfigMap, type KubeObject, timestamp } from "../../kube/objects.ts";
import { claims, configMaps, pods } from "../../kube/resources.ts";
import type { TreeList } from "../../protocol/tree.ts";
import { quantityValue } from "../../schema/fields.ts";
import { InputError } from "../../terminal/errors.ts";
import { interruptSignal } from "../../terminal/interrupt.ts";
import { byteSize } from "../../terminal/meter.ts";
import { shown, someOf } from "../../terminal/names.ts";
import type { ConnectionFlags } from "../../terminal/options.ts";
import { duration, print, printable, printStderr, table } from "../../terminal/terminal.ts";
import { hasFinished, type Stored } from "../../terminal/view.ts";
import { fromPodText } from "../../transfer/raw-names.ts";
import { runResources, workspaceAnnotations, workspaceLabel } from "../api/names.ts";
import { requireOwn } from "../cluster/create.ts";
import type { Claim } from "../cluster/explain.ts";
import { nameOf, whyNoClaim } from "../cluster/objects.ts";
import { findRecord } from "../cluster/wake.ts";
import { withWorkspace } from "./connect.ts";
import { pathWithin } from "./copy.ts";
import { pathMatcher } from "./download.ts";
import { printClashes } from "./results.ts";
import { prune } from "./supply.ts";

/** The commands under `muster workspace`. */

type User = Stored & { spec?: { workspace?: string; transfer?: { download?: string[]; step?: object } } };

async function requireRecord(client: Client, namespace: string, given: string): Promise<ConfigMap> {
  const name = given.replace(/^workspace\//, "");
  const record = await findRecord(client, { namespace, name });
  if (!record)
    throw new Error(
      `there is no workspace ${name} in the namespace ${namespace}; \`muster workspace list\` names them`,
    );
  return requireOwn(configMaps, record, name);
}

export async function list(services: Services, flags: ConnectionFlags): Promise<void> {
  const { client, namespace } = services.connect(flags);
  const selection = { namespace, labelSelector: workspaceLabel };
  const [records, allClaims, allPods] = await Promise.all([
    client.list(configMaps, selection),
    client.list(claims, selection) as Promise<Claim[]>,
    client.list(pods, selection),
  ]);
  if (records.length === 0) return printStderr(`There is no workspace in the namespace ${namespace}.`);
  const rows = records.sort(byName).map((record) => {
    const isOwn = ({ metadata }: KubeObject): boolean => metadata.labels?.[workspaceLabel] === nameOf(record);
    const [claim, pod] = [allClaims.find(isOwn), allPods.find(isOwn)];
    const [owner, ...others] = record.metadata.ownerReferences ?? [];
    const size =
      claim?.status?.capacity?.storage ??
      (claim ? `${claim.spec?.resources?.requests?.storage}, not bound` : "lost");
    return [
      nameOf(record),
      owner
        ? `${owner.kind.toLowerCase()}/${owner.name}${others.length > 0 ? ` and ${others.length} more` : ""}`
        : "-",
      whyNoClaim(record) ? "none" : size,
      pod ? (hasCondition(pod, "Ready") ? "up" : "starting") : "asleep",
      duration(Date.now() - Date.parse(record.metadata.creationTimestamp ?? "")),
    ];
  });
  print(table([["NAME", "GOES WITH", "CLAIM", "POD", "AGE"], ...rows]));
}

/** A row for each entry of a folder, or for each match of a pattern. A folder's size is that of all that it holds. */
function rowsOf(tree: TreeList, path: string, isRecursive: boolean): string[][] {
  const matches = pathMatcher(path);
  const found = tree.filter(([each]) => matches(each));
  const isOneFolder =
    !/[*?[]/.test(path) && !found.some(([each, { kind }]) => kind !== "folder" && fromPodText(each) === path);
  const depth =
    isRecursive || path.includes("**")
      ? Infinity
      : path.split("/").filter(Boolean).length + Number(isOneFolder);
  const rows = new Map<string, { size: number; time: number }>();
  for (const [each, entry] of found) {
    const parts = each.split("/");
    if (isOneFolder && fromPodText(each) === path) continue;
    const ending = parts.length > depth || entry.kind === "folder" ? "/" : "";
    const target = entry.kind === "link" && !ending ? ` -> ${shown(fromPodText(entry.target))}` : "";
    const name = shown(fromPodText(parts.slice(0, depth).join("/")) + ending) + target;
    const { size = 0, time = 0 } = rows.get(name) ?? {};
    rows.set(
      name,
      entry.kind === "file"
        ? { size: size + entry.size, time: Math.max(time, entry.modifiedAt) }
        : { size, time },
    );
  }
  return [...rows]
    .sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))
    .map(([name, { size, time }]) => [byteSize(size), time ? timestamp(time * 1000) : "-", printable(name)]);
}

export async function ls(
  services: Services,
  operand: string,
  given: string | undefined,
  flags: ConnectionFlags & { recursive?: boolean },
): Promise<void> {
  const { client, namespace } = services.connect(flags);
  const [first = "", ...rest] = operand.split(":");
  const [name, path] = [
    nameOf(await requireRecord(client, namespace, first)),
    pathWithin(given ?? rest.join(":")),
  ];
  const { tree, clashes } = await withWorkspace(
    { client, request: { namespace, name }, signal: interruptSignal() },
    (workspace) => workspace.call("view", null),
  );
  const rows = rowsOf(tree, path, !!flags.recursive);
  if (rows.length > 0) print(table([["SIZE", "MODIFIED", "PATH"], ...rows]));
  else if (path && !tree.some(([each]) => fromPodText(each) === path))
    throw new Error(`nothing in the workspace ${name} matches ${shown(path)}`);
  else printStderr(`${path ? shown(path) : `The workspace ${name}`} is empty.`);
  if (!path) printClashes(clashes);
}

export async function resize(
  services: Services,
  given: string,
  size: string,
  flags: ConnectionFlags,
): Promise<void> {
  const { client, namespace } = services.connect(flags);
  const record = await requireRecord(client, namespace, given);
  const claim: Claim | undefined = await client.get(claims, record.metadata);
  if (!claim)
    throw new InputError(`the workspace ${nameOf(record)} has no claim, and uses what its node's disk has`);
  const present = claim.spec?.resources?.requests?.storage ?? "0";
  if (quantityValue(size) < quantityValue(present))
    throw new InputError(`the claim has ${present}, and Kubernetes cannot make one smaller`);
  await client.patch(claims, claim.metadata, { spec: { resources: { requests: { storage: size } } } });
  printStderr(
    `workspace/${nameOf(record)} resized to ${size}; jobs that wait for room go on once the claim has grown`,
  );
}

/** Throws if deleting a lasting workspace would take it from work that runs, or discard results that nobody has fetched. */
async function refuseIfNeeded(client: Client, namespace: string, name: string): Promise<void> {
  const lists = await Promise.all(
    Object.values(runResources).map((resource) =>
      client.list(resource, { namespace }).catch(ignoring(403, 404)),
    ),
  );
  const users = lists
    .flatMap((found) => (found ?? []) as User[])
    .filter(({ spec }) => spec?.workspace === name && !spec.transfer?.step);
  const namesOf = (some: User[]): string => someOf(some.map(({ metadata }) => metadata.name));
  const running = users.filter((user) => !hasFinished(user));
  if (running.length > 0)
    throw new InputError(
      `the workspace ${name} is in use by ${namesOf(running)}; delete that first, or add --force`,
    );
  const unfetched = users.filter(
    ({ spec, metadata }) =>
      spec?.transfer?.download?.length && !metadata.annotations?.[workspaceAnnotations.fetched],
  );
  if (unfetched.length > 0)
    throw new InputError(
      `the workspace ${name} has results of ${namesOf(unfetched)} that nobody has fetched; \`muster fetch\` takes them, or add --force to discard them`,
    );
}

export async function remove(
  services: Services,
  names: string[],
  flags: ConnectionFlags & { force?: boolean },
): Promise<void> {
  const { client, namespace } = services.connect(flags);
  const records = await Promise.all(names.map((name) => requireRecord(client, namespace, name)));
  for (const record of flags.force ? [] : records) {
    const owners = (record.metadata.ownerReferences ?? []).map(({ name }) => name);
    if (owners.length > 0)
      throw new InputError(
        `the workspace ${nameOf(record)} is temporary, and goes with \`muster delete ${owners.slice(0, 5).join(" ")}${owners.length > 5 ? " ..." : ""}\`; add --force to discard its files alone`,
      );
    await refuseIfNeeded(client, namespace, nameOf(record));
  }
  const signal = interruptSignal();
  for (const record of records) {
    const claim = await client.get(claims, record.metadata);
    if (claim?.metadata.labels?.[workspaceLabel] === nameOf(record)) await client.delete(claims, claim);
    await client.deleteInForeground(configMaps, record);
    printStderr(`workspace/${nameOf(record)} deleted`);
  }
  // A workspace of the same name can be made only once these have gone.
  const remains = async ({ metadata }: ConfigMap): Promise<boolean> =>
    !!((await client.get(configMaps, metadata)) ?? (await client.get(claims, metadata)))?.metadata
      .deletionTimestamp;
  for (
    let polls = 0;
    polls < 240 && !signal.aborted && (await Promise.all(records.map(remains))).includes(true);
    polls++
  )
    await pause(250, signal);
}

/** Removes files from a lasting workspace, and what deleted jobs have left there. */
export async function rm(
  services: Services,
  given: string,
  paths: string[],
  flags: ConnectionFlags,
): Promise<void> {
  const { client, namespace } = services.connect(flags);
  const record = await requireRecord(client, namespace, given);
  const request = { namespace, name: nameOf(record) };
  if (record.metadata.ownerReferences?.length)
    throw new InputError(`the workspace ${request.name} is temporary, and its files go with its job`);
  const tests = paths.map((path) => pathMatcher(pathWithin(path)));
  await withWorkspace({ client, request, signal: interruptSignal() }, async (workspace) => {
    await prune(client, request, workspace);
    for (let isStored = false; !isStored; ) {
      const { revision, tree } = await workspace.call("head", null);
      const unmatched = paths.filter((_, at) => !tree.some(([path]) => tests[at]!(path)));
      if (unmatched.length > 0)
        throw new Error(
          `nothing in the workspace ${request.name} matches ${someOf(unmatched)}, so nothing is removed`,
        );
      const gone = tree.filter(([path]) => tests.some((test) => test(path)));
      isStored = await workspace.call("upload", {
        revision,
        changes: gone.map(([path]) => [path, { kind: "removed" }]),
      });
      if (isStored) printStderr(`Removed ${someOf(gone.map(([path]) => fromPodText(path)))}`);
    }
  });
}
