import { blockBytes, type ListedEntry } from "../../protocol/files.ts";
import { decodeBody, encodeFrame, FrameSplitter, type Message } from "../../protocol/frames.ts";
import type { Container } from "../container.ts";
import { exists, makeFolders, namesIn, parentOf, removeTree, writeAll } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";

/** What a pod keeps on its disk about its inputs, and what a job notes in a working directory that outlasts its pods. */

/** What the CLI sends to the lead before the work, and the pods pass on to each other. */
export type InputName = "upload" | "stdin";

/** The user may have put a volume here that several pods share, so each has a folder of its own. */
export function storeOf({ settings, rank }: Container): string {
  return `${settings.paths.shared}/muster-inputs-${rank}`;
}

/** An input as it arrived. The work may change its own copy of the upload, so other pods are given this one. */
export function copyPath(container: Container, name: InputName): string {
  return `${storeOf(container)}/${name}`;
}

/** Describes what the job's patterns matched before the work. */
export function beforeListing(container: Container): string {
  return `${storeOf(container)}/before`;
}

/** Describes the files of one transfer as they arrived, since those that stay so are no results. */
export function uploadedListing(container: Container, transfer = "upload"): string {
  return `${storeOf(container)}/uploaded-${transfer}`;
}

export function uploadedListings(container: Container): string[] {
  const folder = storeOf(container);
  return namesIn(folder).flatMap((name) => (name.startsWith("uploaded-") ? `${folder}/${name}` : []));
}

export function randomName(): string {
  return Math.random().toString(36).slice(2).padEnd(6, "0").slice(0, 6);
}

/** A file that appears under its name only once it is whole. */
export class Draft {
  readonly #draft: string;
  #file: number | undefined;

  constructor(private readonly path: string) {
    makeFolders(parentOf(path), 0o700);
    this.#draft = `${parentOf(path)}/.muster-partial-${randomName()}`;
    this.#file = host.open(this.#draft, "wcx");
  }

  write(bytes: Uint8Array): void {
    writeAll(this.#file!, bytes);
  }

  finish(): void {
    this.#close();
    host.rename(this.#draft, this.path);
  }

  /** This does nothing to a file that is finished. */
  discard(): void {
    orNothing(() => this.#close());
    removeTree(this.#draft);
  }

  #close(): void {
    const file = this.#file;
    this.#file = undefined;
    if (file !== undefined) host.close(file);
  }
}

export function withDraft(path: string, fill: (draft: Draft) => void): void {
  const draft = new Draft(path);
  try {
    fill(draft);
    draft.finish();
  } finally {
    draft.discard();
  }
}

export function* piecesOf(path: string): Generator<Uint8Array> {
  const file = host.open(path, "r");
  try {
    for (let bytes; (bytes = host.read(file, blockBytes))?.length; ) yield bytes;
  } finally {
    host.close(file);
  }
}

export function copyWhole(from: string, to: string): void {
  withDraft(to, (draft) => {
    for (const bytes of piecesOf(from)) draft.write(bytes);
  });
}

export function saveListing(path: string, messages: Iterable<Message>): void {
  withDraft(path, (draft) => {
    for (const message of messages) if (message.type === "entry") draft.write(encodeFrame(message));
  });
}

export function* savedListing<T extends Message = ListedEntry>(path: string): Generator<T> {
  const splitter = new FrameSplitter();
  for (const bytes of exists(path) ? piecesOf(path) : []) {
    splitter.add(bytes);
    for (let body; (body = splitter.next()); ) yield decodeBody<T>(body);
  }
}

export const marksFolder = ".muster-jobs";

/** Jobs of several users may share the folder of marks. */
export function makeMarksFolder(path: string): void {
  orNothing(() => {
    host.mkdir(path, 0o777);
    host.chmod(path, 0o1777);
  });
}

/**
 * A mark says that this job has put its upload, or the spec's `files`, in a working directory that outlasts its pods.
 * A new pod then does not undo what the work has changed. The upload's mark holds its listing.
 */
export class Mark {
  /** It starts in the present directory. */
  readonly path: string;
  readonly #isKept: boolean;

  constructor({ settings, state }: Container, name: "upload" | "files") {
    this.path = `${marksFolder}/${state.environment.MUSTER_OWNER ?? ""}.${name}`;
    this.#isKept = settings.workingDirLasts;
  }

  get exists(): boolean {
    return this.#isKept && exists(this.path);
  }

  /** The mark gets the content of this file, if one is given. */
  leave(content = "/dev/null"): void {
    if (!this.#isKept) return;
    makeMarksFolder(parentOf(this.path));
    copyWhole(content, this.path);
  }
}
