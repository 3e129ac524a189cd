import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import type { KubeObject } from "../../kube/objects.ts";
import type { Resource } from "../../kube/resources.ts";
import { applyChanges, filesOf, normalizePath, type Tree, type TreeList } from "../../protocol/tree.ts";
import type { Clash, JobIdentity, Part, Run, StoredLayer } from "../../protocol/workspace/calls.ts";
import type { WorkspaceClient } from "../../protocol/workspace/client.ts";
import { describeClash, lostRanks, mergeParts } from "../../protocol/workspace/merge.ts";
import { someOf } from "../../terminal/names.ts";
import { printStderr } from "../../terminal/terminal.ts";
import type { Place } from "../../transfer/place.ts";
import { fromPodText } from "../../transfer/raw-names.ts";
import { workspaceAnnotations } from "../api/names.ts";
import { type Access, withWorkspace } from "./connect.ts";
import { downloadTree, pathMatcher, tidyEarlier, topNamesOf } from "./download.ts";
import { downloadToShared, inheritedResults } from "./shared-folder.ts";
import { prune } from "./supply.ts";

/** Downloads the results that a run's jobs have stored. */

export interface Fetch extends Place {
  run: Run;
  /** The latest job of each point, if its work has begun. What any other job has stored is an earlier attempt's. */
  jobs: Pick<JobIdentity, "name" | "number">[];
  /** The patterns that the jobs were started with, and any others to take in their place. With neither, all is taken. */
  patterns: string[];
  picked: string[];
  /** Whether these are all of the run's jobs. A later download may then replace what this one delivers. */
  isWholeRun: boolean;
  /** Whether the run has `transfer.folder`. The download then has its predecessors' results too. */
  isShared?: boolean;
}

export interface Fetched {
  /** If this is not set, the user has been told what is missing. */
  isWhole: boolean;
  /** Whether the user now has all that they can want of the run, so that it may be deleted. */
  isTaken: boolean;
}

type Stored = Part & { layers: StoredLayer[] };

const mostMessages = 5;

/** Prints each kind of clash once, since every point of a sweep may have the same. */
export function printClashes(clashes: Clash[]): void {
  const show = (paths: string[]): string => someOf(paths.map(fromPodText));
  for (const among of new Set(clashes.map((clash) => clash.among))) {
    const like = clashes.filter((clash) => clash.among === among);
    const joined =
      among === "jobs"
        ? like.slice(-mostMessages)
        : [{ ...like[0]!, paths: [...new Set(like.flatMap(({ paths }) => paths))] }];
    for (const clash of joined) printStderr(`muster: ${describeClash(clash, show)}`);
  }
}

function gapsOf(part: Stored): string[] {
  const { job, layers } = part;
  const lost = lostRanks(part, layers);
  const hasCheckpoint = layers.some(({ rank }) => lost.includes(rank));
  const rest = hasCheckpoint
    ? "so you get them as they were at the last checkpoint"
    : "so any results there are missing";
  const pods =
    lost.length === 1 ? `the pod of rank ${lost[0]}` : `the pods of ranks ${someOf(lost.map(String), 8)}`;
  return [
    ...(lost.length > 0 ? [`${job.name}: ${pods} ended before the last files were stored, ${rest}`] : []),
    ...layers.flatMap(({ rank, problems }) =>
      problems.map((problem) => `${job.name}: rank ${rank} could not store ${fromPodText(problem)}`),
    ),
  ];
}

function printSome(messages: string[], prefix = ""): void {
  const more =
    messages.length > mostMessages ? [`and ${messages.length - mostMessages} more like these`] : [];
  for (const message of [...messages.slice(0, mostMessages), ...more])
    printStderr(`muster: ${prefix}${message}`);
}

/** All that a pod has stored, with a result in place of the link that it was reached by. */
function everythingOf({ changes, results }: StoredLayer): TreeList {
  return [
    ...new Map([
      ...changes.filter(([path, { kind }]) => kind !== "removed" && !path.startsWith("/")),
      ...results,
    ]),
  ];
}

async function findStored(workspace: WorkspaceClient, { run, jobs }: Fetch): Promise<Stored[]> {
  const begun = new Map(jobs.map(({ name, number }) => [name, number]));
  const stored: Stored[] = [];
  for (const part of await workspace.call("parts", run.id)) {
    const { name, number, step, index } = part.job;
    if (begun.get(name) === number)
      stored.push({ ...part, layers: await workspace.call("layers", { run: run.id, step, index }) });
  }
  return stored;
}

/** The patterns that have matched nothing, which it names. `paths` are those of all that the layers hold. */
function reportUnmatched(
  { name, patterns, picked, isShared }: Fetch,
  layers: StoredLayer[],
  paths: string[],
): string[] {
  // A job that has changed nothing in a shared folder has made no mistake.
  const mustMatch = (pattern: string): boolean => !isShared || normalizePath(pattern) !== "";
  const unmatched =
    picked.length > 0
      ? picked.filter((pattern) => !paths.some(pathMatcher(pattern)))
      : patterns.filter(
          (pattern, at) => mustMatch(pattern) && !layers.some(({ matched }) => matched.includes(at)),
        );
  const there =
    paths.length > 0
      ? `the workspace has ${someOf(topNamesOf(paths), 10)}, for \`muster fetch ${name} PATTERN\``
      : "the work made no file";
  if (unmatched.length > 0 && layers.length > 0)
    printStderr(`muster: no result matches ${someOf(unmatched)}; ${there}`);
  return unmatched;
}

/** Downloads a run's own results, with any that it has from its predecessors. Resolves with all of them. */
async function download(workspace: WorkspaceClient, fetch: Fetch, own: Tree, earlier: Tree): Promise<Tree> {
  const { run, patterns, picked, isShared } = fetch;
  if (!isShared) return downloadTree(workspace, own, fetch, earlier).then(() => own);
  const ancestry = await workspace.call("ancestry", run.id);
  const tests = (picked.length > 0 ? picked : patterns).map(pathMatcher);
  const chosen = inheritedResults(ancestry).filter(
    ([path]) => tests.length === 0 || tests.some((test) => test(path)),
  );
  const tree = applyChanges(new Map(chosen), own);
  await downloadToShared(workspace, tree, fetch, { ancestry, earlier });
  return tree;
}

export async function fetchResults(workspace: WorkspaceClient, fetch: Fetch): Promise<Fetched> {
  const { run, jobs, patterns, picked, isWholeRun } = fetch;
  const stored = await findStored(workspace, fetch);
  const layers = stored.flatMap((part) => part.layers);
  const tests = picked.map(pathMatcher);
  const resultsOf = (layer: StoredLayer): TreeList =>
    patterns.length > 0 ? layer.results : everythingOf(layer);
  const chosenOf = (layer: StoredLayer): TreeList =>
    picked.length > 0
      ? everythingOf(layer).filter(([path]) => tests.some((test) => test(path)))
      : resultsOf(layer);
  const { tree: own, clashes } = mergeParts(
    stored.map((part) => ({
      job: part.job,
      layers: part.layers.map((layer) => ({ rank: layer.rank, tree: chosenOf(layer) })),
    })),
  );
  printSome(
    layers.flatMap(({ warnings }) => warnings.map(fromPodText)),
    "warning: ",
  );
  printClashes(clashes);
  const earlier = new Map(isWholeRun ? await workspace.call("delivered", { run: run.id }) : []);
  const tree = await download(workspace, fetch, own, earlier);
  if (picked.length === 0) await tidyEarlier(tree, earlier, fetch);
  // A workspace that is full must still give its results.
  if (isWholeRun && stored.length > 0)
    await workspace.call("delivered", { run: run.id, tree: [...tree] }).catch(() => undefined);

  const absent = jobs.filter(({ name }) => !stored.some(({ job }) => job.name === name));
  const gaps = [
    ...absent.map(({ name }) => `the workspace has no files of ${name}`),
    ...stored.flatMap(gapsOf),
  ];
  printSome(gaps);
  const inherited = fetch.isShared ? [...tree.keys()] : [];
  const paths = [...layers.flatMap(everythingOf).map(([path]) => path), ...inherited];
  const unmatched = reportUnmatched(fetch, layers, paths);
  const delivered = new Set([...filesOf(earlier), ...filesOf(tree)].map(([, { digest }]) => digest));
  const hasAll =
    picked.length === 0 ||
    filesOf(layers.flatMap(resultsOf)).every(([, { digest }]) => delivered.has(digest));
  // After a success, a pattern that matches nothing is likely to be a mistake, and what was meant is still there.
  const mayBeMistaken =
    unmatched.length > 0 &&
    paths.length > 0 &&
    (picked.length > 0 || stored.some(({ outcome }) => outcome === "succeeded"));
  return { isWhole: gaps.length + unmatched.length === 0, isTaken: hasAll && !mayBeMistaken };
}

/** As `fetchResults`, from the workspace in a cluster. A shared one then frees the room of the runs that have been deleted. */
export function fetchFrom(access: Access, fetch: Fetch): Promise<Fetched> {
  const { client, request } = access;
  return withWorkspace(access, async (workspace) => {
    const fetched = await fetchResults(workspace, { ...fetch, isShared: request.isShared });
    if (request.isShared) await prune(client, request, workspace);
    return fetched;
  });
}

/** Notes on a MiniCluster or a Scenario that its results have been downloaded, so that it may be deleted. */
export async function markFetched(
  client: Client,
  resource: Resource,
  { metadata }: KubeObject,
  version: string,
): Promise<void> {
  const patch = { metadata: { uid: metadata.uid, annotations: { [workspaceAnnotations.fetched]: version } } };
  await client.patch(resource, metadata, patch).catch(ignoring(403, 404, 409, 422));
}
