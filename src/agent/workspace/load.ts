import type { ListingMessage } from "../../protocol/files.ts";
import {
  applyChanges,
  type Entry,
  filesOf,
  haveSameContent,
  removed,
  type Tree,
  type TreeList,
} from "../../protocol/tree.ts";
import type { ResultOf } from "../../protocol/workspace/calls.ts";
import type { WorkspaceClient } from "../../protocol/workspace/client.ts";
import { describeClash } from "../../protocol/workspace/merge.ts";
import type { Container } from "../container.ts";
import { failingTransfer } from "../files/caller.ts";
import { describe, listMatches, realPathOf } from "../files/listing.ts";
import { scan, stampOf } from "../files/scan.ts";
import { setTime } from "../files/staging.ts";
import { Draft, saveListing, uploadedListing } from "../files/store.ts";
import { sharesSteps } from "../sharing/condition.ts";
import { makeFolders, parentOf, removeTree, resolvePath, typeAt } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { keyOf } from "./changes.ts";
import { cutShortTest, forgetOpenFiles } from "./cut-short.ts";
import { Inventory } from "./inventory.ts";

/** Puts a workspace's files in the present directory: those that the job starts with, and what its earlier attempts stored. */

type Opened = ResultOf<"open">;

const inheritsGroup = 0o2000;

function stampAt(path: string): string {
  return orNothing(() => stampOf(host.stat(path, true))) ?? "";
}

/** The tasks of one program expect to find the checkpoint that any of them wrote. A path that several pods wrote is each one's own. */
function otherPodsFiles({ rank, settings }: Container, { layers }: Opened): TreeList {
  const others = settings.areTasksIndependent ? [] : layers.filter((layer) => layer.rank !== rank);
  const [found, contested] = [new Map() as Tree, new Set<string>()];
  for (const [path, entry] of others.flatMap(({ changes }) => changes)) {
    if (found.has(path) && !haveSameContent(found.get(path), entry)) contested.add(path);
    found.set(path, entry);
  }
  return [...found].filter(([path]) => !contested.has(path));
}

/** Where steps share the working directory, the lead has the results. So it takes over what a stopped step had not yet handed to it. */
function adopt(own: Tree, others: TreeList): void {
  for (const [path, theirs] of others) {
    const ours = own.get(path);
    if (!ours || (ours.kind === "file" && theirs.kind === "file" && theirs.modifiedAt > ours.modifiedAt))
      own.set(path, theirs);
  }
}

/** Makes way for an entry. The image may have a folder where the workspace has a file, which is an error. */
function prepare(path: string, entry: Entry): void {
  makeFolders(parentOf(path));
  if (entry.kind === "file") return;
  if (entry.kind !== "folder" || typeAt(path) !== "folder") orNothing(() => host.remove(path));
  if (entry.kind === "link") host.symlink(entry.target, path);
  if (entry.kind !== "folder" || typeAt(path) === "folder") return;
  host.mkdir(path, 0o700);
  // On a volume with an `fsGroup`, a new folder passes that group on to its files.
  host.chmod(path, entry.mode | 0o700 | (host.stat(path).mode & inheritsGroup));
}

async function writeFiles(
  workspace: WorkspaceClient,
  entries: TreeList,
  onPlaced: (path: string) => void,
): Promise<void> {
  let draft: Draft | undefined;
  try {
    await workspace.get(
      filesOf(entries).map(([path, entry]) => ({ ...entry, path })),
      ({ path, size, mode, modifiedAt }, offset, bytes) =>
        failingTransfer(path, () => {
          if (offset === 0) draft = new Draft(path);
          draft!.write(bytes);
          if (offset + bytes.length < size) return;
          draft!.finish();
          host.chmod(path, mode);
          setTime(path, modifiedAt);
          onPlaced(path);
        }),
    );
  } finally {
    draft?.discard();
  }
}

/** Says which files are no results, for a download. */
function* describeGiven({ known }: Inventory): Generator<ListingMessage> {
  const here = host.realpath(".");
  const isStillGiven = (path: string): boolean =>
    !known.get(path)?.isOwn && known.get(path)?.stamp === stampAt(path);
  for (const path of known.keys()) if (isStillGiven(path)) yield* describe(here, path);
  // A link that was given is a second path to what it points to.
  for (const [path, { entry, isOwn }] of known) {
    if (isOwn || entry.kind !== "link" || entry.target.startsWith("/")) continue;
    for (const message of listMatches([path]))
      if (message.type === "entry" && isStillGiven(keyOf(here, realPathOf(message.path)))) yield message;
  }
}

export function someNames(names: string[]): string {
  return names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
}

export function warningsAbout({ clashes = [], incomplete = [] }: Opened): string[] {
  const gap = `warning: a pod of ${someNames(incomplete)} ended before its last files were stored, so this job starts with that pod's last checkpoint, if any`;
  return [
    ...clashes.map((clash) => `warning: ${describeClash(clash, someNames)}`),
    ...(incomplete.length > 0 ? [gap] : []),
  ];
}

export async function load(
  container: Container,
  workspace: WorkspaceClient,
  opened: Opened,
  isFirst: boolean,
): Promise<void> {
  const { settings, rank } = container;
  const inventory = new Inventory(container);
  const { known } = inventory;
  const [here, isCutShort] = [host.realpath("."), cutShortTest(container)];
  if (settings.workspace!.keepsAll)
    inventory.baseline ??= new Map(Array.from(scan(here), ([path, status]) => [path, stampOf(status)]));
  const base = opened.base.filter(([path]) => !settings.files.some((file) => file.path === path));
  const others = otherPodsFiles(container, opened);
  const given = applyChanges(new Map(base), others);
  const own: Tree = new Map(opened.layers.find((layer) => layer.rank === rank)?.changes);
  if (rank === 0 && sharesSteps(settings)) adopt(own, others);
  const wanted = applyChanges(new Map(given), own);
  const note = (path: string, stamp = stampAt(path)): void =>
    void known.set(path, {
      entry: wanted.get(path) ?? removed,
      stamp,
      isOwn: own.has(path),
      wasGiven: given.has(path),
    });
  // Once the pod's hooks have run, a path at which it has something newer than the inventory says is left as it is.
  const isAsNoted = (path: string): boolean => isFirst || stampAt(path) === (known.get(path)?.stamp ?? "");

  const outdated = [...new Set([...known.keys(), ...own.keys()])].filter((path) => !wanted.has(path));
  const due: TreeList = [];
  const bring = (path: string, entry: Entry): void => {
    if (entry.kind === "file" && isCutShort(resolvePath(here, path), known.get(path)))
      due.push([path, entry]);
    else if (haveSameContent(known.get(path)?.entry, entry)) note(path, known.get(path)!.stamp);
    else if (isAsNoted(path)) {
      if (known.get(path)?.entry.kind === "folder") removeTree(path);
      failingTransfer(path, () => prepare(path, entry));
      if (entry.kind === "file") due.push([path, entry]);
      else note(path);
    }
  };
  try {
    for (const path of outdated.sort().reverse()) {
      if (isAsNoted(path)) orNothing(() => host.remove(path));
      if (own.has(path)) note(path, "");
      else known.delete(path);
    }
    for (const [path, entry] of [...wanted].sort(([a], [b]) => (a < b ? -1 : 1))) bring(path, entry);
    await writeFiles(workspace, due, note);
    forgetOpenFiles(container);
  } finally {
    failingTransfer(settings.paths.shared, () => inventory.write());
  }
  failingTransfer(settings.paths.shared, () =>
    saveListing(uploadedListing(container, "workspace"), describeGiven(inventory)),
  );
}
