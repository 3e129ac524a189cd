import type { Client } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import type { KubeObject } from "../../kube/objects.ts";
import type { Resource } from "../../kube/resources.ts";
import type { TreeList } from "../../protocol/tree.ts";
import type { Clash, JobIdentity, Part, Run, StoredLayer } from "../../protocol/workspace/calls.ts";
import type { WorkspaceClient } from "../../protocol/workspace/client.ts";
import { describeClash, mergeParts } from "../../protocol/workspace/merge.ts";
import { someOf } from "../../terminal/names.ts";
import { printStderr } from "../../terminal/terminal.ts";
import type { Place } from "../../transfer/place.ts";
import { fromPodText } from "../../transfer/raw-names.ts";
import { workspaceAnnotations } from "../api/names.ts";
import { downloadTree, pathMatcher, topNamesOf } from "./download.ts";

/** Downloads the results that a run's jobs have stored. */

export interface Fetch extends Place {
  run: Run;
  /** The latest job of each point, if its work has begun. What any other job has stored is an earlier attempt's. */
  jobs: Pick<JobIdentity, "name" | "number">[];
  /** The patterns that the jobs were started with, and any others to take in their place. */
  patterns: string[];
  picked: string[];
  /** Whether these are all of the run's jobs. A later download may then replace what this one delivers. */
  isWholeRun: boolean;
}

/** With `partial`, the user has all that there is, and has been told what is missing. */
export type Fetched = "whole" | "partial";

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

function gapsOf({ job, attempt, ranks, layers }: Stored): string[] {
  const whole = new Set(
    layers.filter((layer) => layer.isFinal && layer.attempt === attempt).map(({ rank }) => rank),
  );
  const lost = (ranks ?? Array.from({ length: job.size }, (_, rank) => rank)).filter(
    (rank) => !whole.has(rank),
  );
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

export async function fetchResults(workspace: WorkspaceClient, fetch: Fetch): Promise<Fetched> {
  const { run, jobs, patterns, picked } = fetch;
  const begun = new Map(jobs.map(({ name, number }) => [name, number]));
  const parts = (await workspace.call("parts", run.id)).filter(
    ({ job }) => begun.get(job.name) === job.number,
  );
  const stored: Stored[] = [];
  for (const part of parts)
    stored.push({
      ...part,
      layers: await workspace.call("layers", { run: run.id, step: part.job.step, index: part.job.index }),
    });
  const layers = stored.flatMap((part) => part.layers);
  const tests = picked.map(pathMatcher);
  const chosenOf = (layer: StoredLayer): TreeList =>
    picked.length > 0
      ? everythingOf(layer).filter(([path]) => tests.some((test) => test(path)))
      : layer.results;
  const { tree, clashes } = mergeParts(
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
  await downloadTree(
    workspace,
    tree,
    fetch,
    new Map(fetch.isWholeRun ? await workspace.call("delivered", { run: run.id }) : []),
  );
  // A workspace that is full must still give its results.
  if (fetch.isWholeRun && parts.length > 0)
    await workspace.call("delivered", { run: run.id, tree: [...tree] }).catch(() => undefined);

  const absent = [...begun.keys()].filter((name) => !parts.some(({ job }) => job.name === name));
  const gaps = [...absent.map((name) => `the workspace has no files of ${name}`), ...stored.flatMap(gapsOf)];
  printSome(gaps);
  const paths = layers.flatMap(everythingOf).map(([path]) => path);
  const unmatched =
    picked.length > 0
      ? picked.filter((_, at) => !paths.some(tests[at]!))
      : patterns.filter((_, at) => !layers.some(({ matched }) => matched.includes(at)));
  if (unmatched.length > 0 && layers.length > 0) {
    const names = topNamesOf(paths);
    const there =
      names.length > 0
        ? `the workspace has ${someOf(names, 10)}, for \`muster fetch ${fetch.name} PATTERN\``
        : "the work made no file";
    printStderr(`muster: no result matches ${someOf(unmatched)}; ${there}`);
  }
  return gaps.length + unmatched.length > 0 ? "partial" : "whole";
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
