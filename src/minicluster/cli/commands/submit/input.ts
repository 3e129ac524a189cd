import { randomUUID } from "node:crypto";
import type { RunFlags } from "../../../../commands.ts";
import { InputError } from "../../../../terminal/errors.ts";
import {
  type FileInput,
  findStandardInput,
  type StandardInput,
} from "../../../../terminal/standard-input.ts";
import { printStderr } from "../../../../terminal/terminal.ts";
import { type MiniCluster, storedSpecOf } from "../../../api/minicluster.ts";
import type { Rank } from "../../../controller/status/ranks.ts";
import { planFor } from "../../../plan/plan.ts";
import { archiveWith } from "../../files/archive.ts";
import { putArchive } from "../../files/upload.ts";
import type { JobQueue } from "../../standing/job-queue.ts";
import type { JobFlags } from "./flags.ts";

/** Decides what becomes of the standard input of `submit`. Input that cannot reach the work is never dropped in silence. */

type Flags = JobFlags & RunFlags;

/** A script or a manifest that is read from standard input leaves none for the work. */
async function findInput({ stdin, script, file }: Flags): Promise<StandardInput | undefined> {
  return stdin === false || script === "-" || file === "-" ? undefined : findStandardInput();
}

/** Whether any input is known to exist. A silent pipe has most often just been inherited. */
function hasData(input: StandardInput): boolean {
  return input.kind === "file" || (input.kind === "stream" && input.pipe.readableLength > 0);
}

function warnOfUnsentPipe(flag: string, consequence: string): void {
  printStderr(
    `muster: warning: standard input is a pipe that has not ended, which ${flag} does not send, so ${consequence}; redirect it from a file, or add --no-stdin`,
  );
}

/** The standard input for the work of a new MiniCluster. */
export async function findInputFor(cluster: MiniCluster, flags: Flags): Promise<StandardInput | undefined> {
  const { mode, isRemote } = planFor(cluster);
  const input = mode === "interactive" || isRemote ? undefined : await findInput(flags);
  if (!input) return undefined;
  if (flags.dryRun) {
    if (hasData(input))
      printStderr("muster: warning: standard input is no part of the manifest, and `muster run` sends none");
    return undefined;
  }
  if (flags.matrix && input.kind === "file")
    throw new InputError(
      "standard input serves one job; give a sweep its input with --upload, or add --no-stdin",
    );
  if (input.kind === "file" || !(flags.matrix ?? flags.detach)) return input;
  if (hasData(input)) warnOfUnsentPipe(flags.matrix ? "a sweep" : "--detach", "work that reads it fails");
  return { kind: "unsent" };
}

/** The standard input for a job in a standing cluster. */
export async function findInputInto(flags: Flags): Promise<StandardInput | undefined> {
  const input = await findInput(flags);
  if (input?.kind !== "stream") return input;
  warnOfUnsentPipe("--into", "task 0 gets an error if it reads it");
  return { kind: "unsent" };
}

/** Puts a job's standard input in these pods. Resolves with its path there. */
export async function placeInput(
  { client, cluster }: JobQueue,
  ranks: Rank[],
  input: FileInput,
  signal: AbortSignal,
): Promise<string> {
  const folder = planFor({ ...cluster, spec: storedSpecOf(cluster) }).sharedPath;
  const name = `muster-stdin-${randomUUID()}`;
  await putArchive(client, ranks, { archive: archiveWith(name, input), folder, signal });
  return `${folder}/${name}`;
}
