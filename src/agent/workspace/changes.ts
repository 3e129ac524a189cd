import type { ListedEntry } from "../../protocol/files.ts";
import { chooseResults, isInMustersOwn, type Match, matchOf, nameOf } from "../../protocol/matches.ts";
import { normalizePath } from "../../protocol/tree.ts";
import type { Container } from "../container.ts";
import { listMatches, realPathOf } from "../files/listing.ts";
import { scan, stampOf } from "../files/scan.ts";
import { beforeListing, savedListing, uploadedListings } from "../files/store.ts";
import { lastNameOf, parentOf, resolvePath, typeOf } from "../system/files.ts";
import { type FileStatus, host, orNothing } from "../system/host.ts";
import type { Inventory } from "./inventory.ts";

/** Finds what the work has made or changed in this pod. The patterns start in the present directory. */

export interface Changes {
  /** By each path as the inventory has it. A path that the work has removed has no status. */
  paths: Map<string, FileStatus | undefined>;
  results: Match[];
  /** What could not be looked into. */
  problems: string[];
}

/** A path as the inventory has it. `root` is the working directory, and neither has a link in it. */
export function keyOf(root: string, path: string): string {
  return path.startsWith(`${root}/`) ? path.slice(root.length + 1) : path;
}

function signatureOf(
  path: string,
  { inode, size, modifiedAt, changedAt }: FileStatus | ListedEntry,
  isFolder: boolean,
): string {
  return isFolder ? `${path} ${inode}` : `${path} ${inode} ${size} ${modifiedAt} ${changedAt}`;
}

/** Makes a test of whether a path is still as it was when the user, or another pod, put it here. */
function givenTest(given: ListedEntry[]): (path: string) => boolean {
  const signatures = new Set(
    given.map((entry) =>
      signatureOf(normalizePath(resolvePath(entry.folder, entry.path)), entry, entry.isFolder),
    ),
  );
  return (path) => {
    const status = orNothing(() => host.stat(path)) ?? orNothing(() => host.stat(path, true));
    return !!status && signatures.has(signatureOf(path, status, typeOf(status) === "folder"));
  };
}

function findResults(container: Container, given: ListedEntry[]): Pick<Changes, "results" | "problems"> {
  const patterns = container.settings.download?.patterns ?? [];
  const [matches, problems] = [[] as Match[], [] as string[]];
  for (const message of listMatches(patterns)) {
    if (message.type === "part" || isInMustersOwn(message.path)) continue;
    if (message.type === "entry") matches.push(matchOf(message));
    else problems.push(`cannot read ${nameOf(message.path)}: ${message.message}`);
  }
  const earlier = matches.length > 0 ? [...given, ...savedListing(beforeListing(container))] : [];
  return {
    results: chooseResults(
      matches,
      earlier.map((entry) => matchOf(entry)),
    ).results,
    problems,
  };
}

export function findChanges(
  container: Container,
  inventory: Inventory,
  root: string,
  scope: "matches" | "all",
): Changes {
  const given = uploadedListings(container).flatMap((path) => [...savedListing(path)]);
  const { results, problems } = findResults(container, given);
  const isGiven = givenTest(given);
  // The agent makes its socket as the container starts.
  const startedAt = Number(host.stat(container.socketPath).modifiedAt);
  const matched = new Set(
    results
      .flatMap(({ path }) => [resolvePath(realPathOf(parentOf(path)), lastNameOf(path)), realPathOf(path)])
      .map((path) => keyOf(root, normalizePath(path))),
  );
  const noted = [...inventory.known].flatMap(([path, { isOwn }]) => (isOwn || scope === "all" ? path : []));
  const hasChanged = (path: string, status: FileStatus | undefined): boolean => {
    const known = inventory.known.get(path);
    if (!status) return !!known?.wasGiven;
    if (known?.stamp === stampOf(status) && !known.isOwn) return false;
    if (isGiven(resolvePath(root, path))) return false;
    if (known) return true;
    return inventory.baseline && !path.startsWith("/")
      ? inventory.baseline.get(path) !== stampOf(status)
      : Number(status.changedAt) >= startedAt || matched.has(path);
  };
  const paths: Changes["paths"] = new Map();
  for (const path of new Set([...(scope === "all" ? scan(root).keys() : []), ...matched, ...noted])) {
    const status = orNothing(() => host.stat(resolvePath(root, path), true));
    if (path !== root && hasChanged(path, status)) paths.set(path, status);
  }
  return { paths, results, problems };
}
