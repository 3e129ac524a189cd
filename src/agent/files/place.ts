import type { ListingMessage } from "../../protocol/files.ts";
import type { Container } from "../container.ts";
import { makeFolders, namesIn, parentOf, removeTree, typeAt } from "../system/files.ts";
import { errno, host, isSystemError, orNothing } from "../system/host.ts";
import { failingTransfer, TransferFailure } from "./caller.ts";
import { describe } from "./listing.ts";
import { mountPoints } from "./scan.ts";
import { digestOf } from "./send.ts";
import { Staging, setTime } from "./staging.ts";
import { copyWhole, saveListing } from "./store.ts";

/** Puts an archive's files in the present directory. Nothing there changes unless all of them have arrived. */

/** If a file in the pod is newer than the archive's, `keep` leaves that file alone, and `refuse` changes nothing at all. */
export type Policy = "keep" | "refuse";

const mostNames = 3;

function timeOf(path: string): number {
  return Number(orNothing(() => host.stat(path).modifiedAt) ?? 0);
}

function haveSameContent(first: string, second: string): boolean {
  const { size } = host.stat(first);
  return orNothing(() => host.stat(second).size) === size && digestOf(first, size) === digestOf(second, size);
}

/** Copies a file or a link to another file system, as when a claim is mounted below the working directory. */
function copyAcross(from: string, to: string): void {
  const { mode, modifiedAt } = host.stat(from, true);
  if (typeAt(from, true) === "link") {
    orNothing(() => host.remove(to));
    host.symlink(host.readlink(from), to);
  } else {
    copyWhole(from, to);
    host.chmod(to, mode & 0o777);
  }
  setTime(to, Number(modifiedAt));
}

/** Moves an entry. It returns false for a folder that must be merged, as one that another pod has just made must. */
function moveWhole(from: string, to: string): boolean {
  const isFolder = typeAt(from, true) === "folder";
  if (isFolder && typeAt(to) === "folder") return false;
  try {
    host.rename(from, to);
  } catch (error) {
    if (isFolder) makeFolders(to, host.stat(from).mode & 0o777);
    else if (isSystemError(error, errno.EXDEV)) copyAcross(from, to);
    else throw error;
    return !isFolder;
  }
  return true;
}

class Placement {
  readonly #here = host.realpath(".");
  readonly #mountPoints = mountPoints();
  readonly #outdated = { names: [] as string[], count: 0 };

  constructor(
    private readonly container: Container,
    private readonly staging: Staging,
    private readonly policy: Policy,
  ) {}

  /** Throws if the files cannot be placed. Under `keep`, it takes those that are outdated out of the staging folder. */
  check(): void {
    this.#checkFolder(".");
    const { names, count } = this.#outdated;
    if (count === 0) return;
    const some = [...names, ...(count > names.length ? [`and ${count - names.length} more`] : [])].join(", ");
    throw new TransferFailure(
      `${this.#here} has a newer copy of ${some}; leave out yours, or add --overwrite to replace it`,
    );
  }

  /** Moves the staged files into place, and describes them there if `isListed` is set. */
  *move(isListed: boolean, folder = "."): Generator<ListingMessage> {
    for (const name of host.readdir(this.#staged(folder))) {
      const path = `${folder}/${name}`;
      const isMoved = failingTransfer(path.slice(2), () => moveWhole(this.#staged(path), path));
      if (!isMoved) yield* this.move(isListed, path);
      if (isListed) yield* isMoved ? this.#describeTree(path) : describe(this.#here, path);
    }
  }

  *#describeTree(path: string): Generator<ListingMessage> {
    yield* describe(this.#here, path);
    if (typeAt(path, true) === "folder")
      for (const name of namesIn(path)) yield* this.#describeTree(`${path}/${name}`);
  }

  #staged(path: string): string {
    return `${this.staging.folder}/${path}`;
  }

  #checkFolder(folder: string): void {
    for (const name of namesIn(this.#staged(folder))) {
      const path = `${folder}/${name}`;
      const [isFolder, present] = [typeAt(this.#staged(path), true) === "folder", typeAt(path, true)];
      if (!present) continue;
      if (isFolder && typeAt(path) === "folder") this.#checkFolder(path);
      else if (isFolder || present === "folder")
        throw new TransferFailure(
          `${path.slice(2)} is ${isFolder ? "no" : "a"} folder in ${this.#here}, so yours cannot replace it`,
        );
      else if (present === "file" && this.#isOutdated(path)) this.#takeOutdated(path);
    }
  }

  /** Whether the staged file would replace a newer one with other content, of which the image has no copy. */
  #isOutdated(path: string): boolean {
    const { overwriteAt } = this.staging;
    const time = timeOf(path);
    // Under `keep`, the user's consent does not cover what the work has written since.
    if (overwriteAt && (this.policy === "refuse" || overwriteAt > time)) return false;
    if (time <= timeOf(this.#staged(path))) return false;
    // The agent makes its socket as the container starts.
    const isImages = time < timeOf(this.container.socketPath) && !this.#isOnVolume(path);
    return !isImages && !haveSameContent(path, this.#staged(path));
  }

  #isOnVolume(path: string): boolean {
    const folder = `${host.realpath(parentOf(path))}/`;
    return this.#mountPoints.some((point) => point !== "/" && folder.startsWith(`${point}/`));
  }

  #takeOutdated(path: string): void {
    if (this.policy === "keep") removeTree(this.#staged(path));
    else if (this.#outdated.count++ < mostNames) this.#outdated.names.push(path.slice(2));
  }
}

/**
 * Unpacks the archive that `feed` gives, and puts its files in place. If the job has a download, they are described in
 * the file `listing`.
 */
export async function unpack(
  container: Container,
  { policy, listing }: { policy: Policy; listing: string },
  feed: (take: (bytes: Uint8Array) => void) => Promise<void> | void,
): Promise<void> {
  const staging = new Staging();
  try {
    await feed((bytes) => staging.add(bytes));
    staging.finish();
    failingTransfer("the files cannot be put in place", () => {
      const placement = new Placement(container, staging, policy);
      placement.check();
      saveListing(listing, placement.move(!!container.settings.download));
    });
  } finally {
    staging.remove();
  }
}
