import { createHash } from "node:crypto";
import { basename, dirname, isAbsolute, posix, relative, resolve, sep } from "node:path";
import { shown } from "../../../../terminal/names.ts";
import { isWithin } from "../../../../transfer/local.ts";
import type { Settings } from "./settings.ts";

/** Which local folder a job is given, where it appears in the pods, and what that means for the paths in its options. */

export interface Caller {
  /** The submit directory, as an absolute path. */
  directory: string;
  user: string;
  host: string;
  home?: string;
  isFolder?: (path: string) => boolean;
}

export interface Folder {
  /** The folder that goes up, and to which the results return. It is unset for a job that works on a claim. */
  local?: string;
  /** Its path in the pods. It is unset if that is left to Muster. */
  workingDir?: string;
  /** The way from there to where the script starts. */
  chdir?: string;
  notes: string[];
}

/** A mount below one of these would hide a part of the image, or of Muster. */
const systemFolder =
  /^\/(usr|opt|etc|s?bin|lib\w*|proc|sys|dev|run|var\/run|muster|flux_operator|mnt\/muster|home\/flux-operator)(\/|$)/;

function canMount(path: string, { home }: Caller): boolean {
  return /^(\/[^/:]+){2,}$/.test(path) && path !== home && !systemFolder.test(path);
}

function toPosix(path: string): string {
  return path.split(sep).join("/");
}

export function folderOf(settings: Settings, caller: Caller, claimPaths: string[]): Folder {
  const { directory, isFolder } = caller;
  const asked = settings.text("chdir") ?? settings.text("container-workdir") ?? ".";
  // Windows would put a drive before a path of the cluster.
  const start = asked.startsWith("/") ? posix.resolve(asked) : resolve(directory, asked);
  const mounted = (path: string): string | undefined => (canMount(path, caller) ? path : undefined);
  if (claimPaths.some((path) => isWithin(path, start)))
    return {
      workingDir: start,
      notes: [`the job works in ${shown(start)} on its claim, so no files are sent or fetched`],
    };
  if (isWithin(directory, start)) {
    const chdir = toPosix(relative(directory, start)) || undefined;
    const isMissing = chdir && isFolder && !isFolder(start);
    const notes = isMissing ? [`warning: --chdir: there is no folder ${shown(start)}`] : [];
    if (!mounted(directory))
      notes.push(`the job has ${shown(directory)} at another path, which is in $SLURM_SUBMIT_DIR`);
    return { local: directory, workingDir: mounted(directory), chdir, notes };
  }
  // Nobody means to upload all of /tmp or /scratch.
  const isTopLevel = dirname(start) === dirname(dirname(start));
  if (!isTopLevel && isFolder?.(start))
    return {
      local: start,
      workingDir: mounted(start),
      notes: [`${shown(start)} is sent, and gets the results`],
    };
  const where = mounted(start) ? "at that path" : "in its place";
  return {
    local: directory,
    workingDir: mounted(start),
    notes: [`${shown(start)} is not a folder to send, so the job gets the submit directory ${where}`],
  };
}

/** The way from the working directory to a local file, if that is sent. */
export function pathInJob(path: string, { local }: Folder): string | undefined {
  return local && isWithin(local, path) ? toPosix(relative(local, path)) : undefined;
}

/** The patterns for the script's files, as the pods must read them. A file that would be lost with its pod is moved. */
export function patternsOf(
  settings: Settings,
  { local, workingDir, chdir = "" }: Folder,
  claimPaths: string[],
): { patterns: Partial<Record<"output" | "error" | "input", string>>; notes: string[] } {
  const notes = new Set<string>();
  const patternOf = (name: "output" | "error" | "input"): string | undefined => {
    const pattern = settings.text(name);
    if (!pattern) return undefined;
    const root = workingDir ?? local!;
    const path = resolve(root, chdir, pattern);
    const isKept = [...(workingDir ? [workingDir] : []), ...claimPaths, "/dev"].some((each) =>
      isWithin(each, path),
    );
    if (isKept || (!isAbsolute(pattern) && isWithin(root, path))) return pattern;
    if (local && isWithin(local, path)) return toPosix(relative(resolve(local, chdir), path));
    if (name === "input") {
      notes.add(`warning: --input: ${shown(pattern)} is not sent, so the image must have it`);
      return pattern;
    }
    notes.add(`${shown(pattern)} would be lost with the pod, so the job writes ${shown(basename(pattern))}`);
    return basename(pattern);
  };
  const patterns = { output: patternOf("output"), error: patternOf("error"), input: patternOf("input") };
  return { patterns, notes: [...notes] };
}

/** The label with which the jobs from one folder share a workspace. */
export function folderLabel({ user, host }: Caller, local: string): string {
  const digest = createHash("sha256").update([user, host, local].join("\0")).digest("hex");
  return `dir-${digest.slice(0, 12)}`;
}
