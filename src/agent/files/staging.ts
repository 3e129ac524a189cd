import type { ArchiveMessage } from "../../protocol/files.ts";
import { decodeBody, FrameSplitter } from "../../protocol/frames.ts";
import { namesIn, removeTree, typeAt, writeAll } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { failingTransfer, TransferFailure } from "./caller.ts";
import { randomName } from "./store.ts";

type Entry = Extract<ArchiveMessage, { path: string }>;

const abandonedSeconds = 3600;
const inheritsGroup = 0o2000;

export function setTime(path: string, time: number): void {
  const microseconds = Math.round(time * 1e6);
  const seconds = Math.floor(microseconds / 1e6);
  host.setModifiedAt(path, seconds, (microseconds - seconds * 1e6) * 1000);
}

function hasChangedSince(path: string, time: number): boolean {
  if (Number(orNothing(() => host.stat(path, true).changedAt)) > time) return true;
  return (
    typeAt(path, true) === "folder" && namesIn(path).some((name) => hasChangedSince(`${path}/${name}`, time))
  );
}

/** Removes the staging folders that have not changed for an hour, such as those of a pod that was killed. */
function removeAbandoned(): void {
  for (const name of namesIn(".").filter((each) => /^\.muster-partial-\w{6}$/.test(each)))
    if (!hasChangedSince(name, Date.now() / 1000 - abandonedSeconds)) removeTree(name);
}

/** A new folder in the present directory, into which an archive is unpacked as it arrives. */
export class Staging {
  readonly folder = `./.muster-partial-${randomName()}`;
  /** When the user allowed the archive to replace newer files, if they did. */
  overwriteAt: number | undefined;
  readonly #splitter = new FrameSplitter();
  /** The latest entry, and the folders that hold it. Each gets its time once nothing more is written to it. */
  readonly #open: Entry[] = [];
  #file: number | undefined;

  constructor() {
    removeAbandoned();
    failingTransfer(`${host.realpath(".")} cannot be written`, () => host.mkdir(this.folder, 0o700));
  }

  add(bytes: Uint8Array): void {
    this.#splitter.add(bytes);
    for (let body; (body = this.#splitter.next()); ) {
      const message = decodeBody<ArchiveMessage>(body);
      if (message.type === "overwrite") this.overwriteAt = message.at;
      else if (message.type === "data")
        failingTransfer(this.#open.at(-1)!.path, () => writeAll(this.#file!, message.bytes));
      else this.#begin(message);
    }
  }

  finish(): void {
    while (this.#open.length > 0) this.#closeLatest();
  }

  remove(): void {
    if (this.#file !== undefined) orNothing(() => host.close(this.#file!));
    removeTree(this.folder);
  }

  #begin(entry: Entry): void {
    if (entry.path.split("/").includes(".."))
      throw new TransferFailure(`${entry.path} leads out of the folder`);
    while (this.#open.length > 0 && !entry.path.startsWith(`${this.#open.at(-1)!.path}/`))
      this.#closeLatest();
    this.#open.push(entry);
    const path = `${this.folder}/${entry.path}`;
    failingTransfer(entry.path, () => {
      if (entry.type === "link") return host.symlink(entry.target, path);
      if (entry.type === "file") this.#file = host.open(path, "wcx", 0o600);
      else host.mkdir(path, 0o700);
      // On a volume with an `fsGroup`, a new folder passes that group on to its files.
      host.chmod(path, entry.mode | (host.stat(path).mode & inheritsGroup));
    });
  }

  /** A network file system may report a full disk only when a file is closed. */
  #closeLatest(): void {
    const [{ path, modifiedAt }, file] = [this.#open.pop()!, this.#file];
    this.#file = undefined;
    failingTransfer(path, () => {
      if (file !== undefined) host.close(file);
      setTime(`${this.folder}/${path}`, modifiedAt);
    });
  }
}
