import type { Match } from "../../protocol/matches.ts";
import { type Entry, linkTextTo, type TreeList } from "../../protocol/tree.ts";
import { type Layer, mostEntries, WorkspaceError } from "../../protocol/workspace/calls.ts";
import type { Container } from "../container.ts";
import { realPathOf } from "../files/listing.ts";
import { resolvePath } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { poll } from "../system/loop.ts";
import { filesBeingWritten } from "../system/open-files.ts";
import { type Changes, findChanges, keyOf } from "./changes.ts";
import { type Contact, callerOf, withWorkspace } from "./connect.ts";
import { Inventory } from "./inventory.ts";
import { Snapshot } from "./snapshot.ts";

/** Stores what the work has made or changed in this pod, as the pod's layer in the workspace. */

export interface SaveRequest {
  /** With `matches`, a file is stored only if the download's patterns match it, or if it was stored before. */
  scope: "matches" | "all";
  /** Whether the pod's tasks have ended. */
  isFinal: boolean;
}

export interface Saved extends Pick<Layer, "matched" | "problems"> {
  isEmpty: boolean;
}

/** A checkpoint waits for the work to close the files that it is writing, for this long or until the next is due. */
const closingMs = 10_000;
const mostProblems = 20;

const reasonsToLeaveOut: Partial<Record<Match["kind"], string>> = {
  astray: "a link to nothing, or to a folder above itself",
  other: "which is not a file, a folder or a link",
};

/** Finds the changes at a moment when the work is writing none of them. A file that was open the last time is a log. */
async function findSettledChanges(
  find: () => Changes,
  { known }: Inventory,
  root: string,
  patienceMs: number,
): Promise<Changes> {
  const { paths } = find();
  const awaited = [...paths.keys()].filter((path) => {
    const entry = known.get(path)?.entry;
    return entry?.kind !== "file" || !entry.isOpen;
  });
  const isSettled = (): boolean => {
    const open = filesBeingWritten();
    return !awaited.some((path) => open.get(resolvePath(root, path)) === "other");
  };
  await poll(isSettled, 200, patienceMs);
  return find();
}

function resultsOf(results: Match[], entryAt: (path: string) => Entry | undefined): TreeList {
  return results.flatMap(({ name, path, kind, target }): TreeList => {
    if (kind === "link") return [[name, { kind, target: linkTextTo(name, target === "." ? "" : target!) }]];
    const entry =
      kind === "file" ? entryAt(path) : kind === "folder" && name !== "." && { kind, mode: 0o777 };
    return entry && entry.kind === kind ? [[name, entry]] : [];
  });
}

export async function save(
  container: Container,
  contact: Contact,
  root: string,
  { scope, isFinal }: SaveRequest,
): Promise<Saved> {
  const inventory = new Inventory(container);
  const patienceMs = Math.min(closingMs, container.settings.workspace!.checkpointSeconds * 1000);
  const find = (): Changes => findChanges(container, inventory, root, scope);
  const { paths, results, problems } = isFinal
    ? find()
    : await findSettledChanges(find, inventory, root, patienceMs);
  if (Math.max(paths.size, results.length) > mostEntries)
    throw new WorkspaceError(
      "failed",
      `a pod has more than ${mostEntries} files to store; pack them with tar`,
    );
  const realKeys = new Map(
    results.filter(({ kind }) => kind === "file").map(({ path }) => [path, keyOf(root, realPathOf(path))]),
  );
  // A new link may lead to a file that the work has not changed.
  const targets = [...realKeys.values()].map(
    (key) => [key, orNothing(() => host.stat(resolvePath(root, key)))] as const,
  );
  const snapshot = new Snapshot(inventory, root, container);
  await snapshot.read(new Map([...targets, ...paths]), isFinal);
  // The pod's disk may be full, and the inventory then only costs time the next time.
  orNothing(() => inventory.write());

  return withWorkspace(container, contact, async (workspace) => {
    await snapshot.send(workspace);
    for (const [path, known] of inventory.known) {
      if (known.isOwn && !paths.has(path)) inventory.known.delete(path);
    }
    for (const path of paths.keys()) {
      const reading = snapshot.readings.get(path);
      if (reading) inventory.known.set(path, { ...inventory.known.get(path), ...reading, isOwn: true });
    }
    const own = new Map(
      [...inventory.known].flatMap(([path, { entry, isOwn }]): TreeList => (isOwn ? [[path, entry]] : [])),
    );
    const entryAt = (path: string): Entry | undefined => {
      const key = realKeys.get(path)!;
      return snapshot.readings.get(key)?.entry ?? own.get(key);
    };
    const dangling = results
      .filter(({ kind }) => kind === "missing")
      .map(({ name }) => `${name} is a link to nothing`);
    const unread = Array.from(snapshot.problems, ([path, why]) => `${path}: ${why}`);
    const layer: Layer = {
      changes: [...own],
      results: resultsOf(results, entryAt),
      // Work that has only made its folder for results has written them somewhere else, or not at all.
      matched: [...new Set(results.flatMap(({ kind, patterns }) => (kind === "folder" ? [] : patterns)))],
      warnings: results
        .flatMap(({ name, kind }) =>
          reasonsToLeaveOut[kind] ? `left out ${name}, ${reasonsToLeaveOut[kind]}` : [],
        )
        .slice(0, mostProblems),
      problems: [...problems, ...dangling, ...unread].slice(0, mostProblems),
      isFinal,
    };
    await workspace.call("save", { ...callerOf(container, contact), layer });
    orNothing(() => inventory.write());
    return {
      matched: layer.matched,
      problems: layer.problems,
      isEmpty: own.size + layer.results.length === 0,
    };
  });
}
