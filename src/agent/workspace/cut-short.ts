import type { Container } from "../container.ts";
import { stampOf } from "../files/scan.ts";
import { storeOf } from "../files/store.ts";
import { readText, replaceFile } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { filesBeingWritten } from "../system/open-files.ts";
import type { Known } from "./inventory.ts";

/** A task that is stopped while it rewrites its checkpoint leaves half a file, which is closed and looks finished. */

/** A task may still flush a buffer as it dies. One that writes later than this has taken the signal, and saves its state. */
const dyingSeconds = 1;

function notePath(container: Container): string {
  return `${storeOf(container)}/interrupted`;
}

/** When the writer of each file was last signalled, in seconds since the epoch. */
function readNote(container: Container): Record<string, number> {
  return JSON.parse(readText(notePath(container)) ?? "{}") as Record<string, number>;
}

/** Is called just before tasks are signalled or killed. */
export function noteOpenFiles(container: Container): void {
  const open = [...filesBeingWritten()].flatMap(([path, kind]) =>
    kind === "log" ? [] : [[path, Date.now() / 1000] as const],
  );
  const note = { ...readNote(container), ...Object.fromEntries(open) };
  orNothing(() => replaceFile(notePath(container), JSON.stringify(note)));
}

export function forgetOpenFiles(container: Container): void {
  orNothing(() => host.remove(notePath(container)));
}

/** Makes a test of whether a file was open when its writer was stopped, and is still as that left it. It takes an absolute path. */
export function interruptionTest(container: Container): (path: string) => boolean {
  const note = readNote(container);
  return (path) =>
    path in note && Number(orNothing(() => host.stat(path, true))?.changedAt) < note[path]! + dyingSeconds;
}

/** Makes a test of whether a stop may have cut short a file of which this job has stored a whole copy. */
export function cutShortTest(container: Container): (path: string, known: Known | undefined) => boolean {
  const wasInterrupted = interruptionTest(container);
  return (path, known) => {
    if (!known?.isOwn || known.entry.kind !== "file" || known.entry.isOpen || !wasInterrupted(path))
      return false;
    return orNothing(() => stampOf(host.stat(path, true))) !== known.stamp;
  };
}
