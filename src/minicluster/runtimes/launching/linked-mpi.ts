import type { Finding } from "../../../agent/decide/judge.ts";
import { type Pod, PodFailure } from "../../../agent/pod.ts";
import { readText, resolvePath } from "../../../agent/system/files.ts";
import { findProgram, runCommand } from "../../../agent/system/processes.ts";
import { listPrograms, type Programs, runsAny } from "./programs.ts";

/** Under another MPI's launcher each task would form a world of one, and exit with 0. This finds which MPI the work has. */

export interface LinkedMpi {
  program: string;
  kind: "Open MPI 5" | "Open MPI" | "MPICH";
  /** What the dynamic loader says that the program needs. */
  libraries: string;
}

const kinds = [
  [/libopen-pal\.so\.[89]/, "Open MPI 5"],
  [/libopen-pal\.so\./, "Open MPI"],
  [/libmpi\.so\.12|libmpich\.so\./, "MPICH"],
] as const;

const mostPrograms = 50;

export function programsOf(args: string[], { state }: Pod): Programs {
  return listPrograms(args, (name, isProgram) => {
    const path = isProgram ? findProgram(name, state) : resolvePath(state.folder, name);
    return path && readText(path, 2) !== "\x7fE" ? readText(path, 65_536) : undefined;
  });
}

export function hasOwnLauncher(args: string[], pod: Pod): boolean {
  return runsAny(programsOf(args, pod), "mpirun.*|mpiexec.*|orterun|prterun|flux|srun");
}

/** The first program that is linked to an MPI, unless the work brings a launcher of its own. */
export async function findLinkedMpi(args: string[], pod: Pod): Promise<LinkedMpi | undefined> {
  if (hasOwnLauncher(args, pod)) return undefined;
  for (const program of [...new Set(programsOf(args, pod).names)].slice(0, mostPrograms)) {
    const path = findProgram(program, pod.state);
    // An ELF file names its dynamic loader near its start. The loader lists its libraries without running it.
    const header = (path && readText(path, 4096)) || "";
    const loader = header.startsWith("\x7fELF") && /\/[!-~]*\/ld[\w.-]*\.so[\d.]*(?=\0)/.exec(header)?.[0];
    if (!path || !loader) continue;
    const { stdout: libraries } = await runCommand([loader, "--list", path], pod.state);
    const kind = kinds.find(([pattern]) => pattern.test(libraries))?.[1];
    if (kind) return { program, kind, libraries };
  }
  return undefined;
}

/**
 * Whether the program itself names MPI_Init, in C or in Fortran. Many are linked to an MPI only for a library's sake. The
 * names that an ELF file takes from libraries are near its start.
 */
export function callsMpiInit({ program }: LinkedMpi, { state }: Pod): boolean {
  const start = readText(findProgram(program, state) ?? "", 2 ** 20) ?? "";
  return ["MPI_Init\0", "MPI_Init_thread\0", "mpi_init_"].some((name) => start.includes(name));
}

export function wrongMpi({ program, kind }: LinkedMpi, remedy: string): PodFailure {
  return new PodFailure(
    "StartFailed",
    `${program} is linked to ${kind}, so each of its tasks would run alone here; ${remedy}`,
  );
}

/** Reads what an MPI library has written to a task's standard error, under whichever launcher it runs. */
export function readMpiError(text: string, task: number | undefined): Finding | undefined {
  // A flood of errors passes through here, and a plain search costs the host less than a pattern does.
  if (!["singletons", "PMIx", "Abort("].some((word) => text.includes(word))) return undefined;
  // Open MPI 5 says this under a launcher that it cannot use.
  if (Number(/launch application, +(\d+) singletons will/.exec(text)?.[1]) > 1)
    return {
      type: "fault",
      message: "Open MPI 5 found no PMIx server, so each task ran alone; set runtime: openmpi",
    };
  // A recent MPICH refuses a launcher that offers only PMIx, where an older one runs alone.
  if (text.includes("unsupported PMI version PMIx"))
    return { type: "fault", message: "this MPICH cannot use a PMIx launcher; set runtime: mpich" };
  return readAbort(text, task);
}

/** What MPICH and Intel MPI print in a task that calls MPI_Abort. Under a launcher script, only the text says which task that is. */
function readAbort(text: string, task: number | undefined): Finding | undefined {
  const [, code, process] =
    /called MPI_Abort\([^,]*, (-?\d+)\)(?: - process (\d+))?/.exec(text) ??
    /Abort\((-?\d+)\) on node (\d+)/.exec(text) ??
    [];
  const number = task ?? process;
  return code && number !== undefined
    ? { type: "abort", task: Number(number), code: Number(code), isCertain: false }
    : undefined;
}
