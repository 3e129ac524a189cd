import { groupsOf, inMpi, type TaskState } from "../../protocol/tasks/survey.ts";
import { lastNameOf, namesIn, readText } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { now, sleep } from "../system/loop.ts";
import { statOf } from "../system/process-table.ts";

/**
 * Finds out whose code the running tasks are in, with no debugger. To the kernel, the one slow task of an MPI job looks
 * just like those that spin while they wait for it. The agent does this itself, because many nodes let only a process's
 * ancestors trace it.
 */

/** Tasks compute and wait by turns, so one glance would mislead. */
const glances = 15;
const betweenGlancesMs = 20;
/** How long a glance waits for the tasks to pause. The agent does nothing else meanwhile. */
const longestGlanceMs = 200;

const mpiLibrary = /^(lib(p?mpi|fabric|uc[cmpst]|open-(pal|rte)|pmix?|psm|mca_|\w+-fi\.)|mca_)/;
/** Both a program and its MPI call these, so their caller counts. */
const systemLibrary = /^(lib(c|m|pthread|rt|dl|gcc_s|stdc\+\+)[.-]|ld-)/;

interface Mapping {
  start: number;
  end: number;
  name: string;
}

function codeOf(pid: number): Mapping[] {
  const lines = (readText(`/proc/${pid}/maps`, 2 ** 21) ?? "").matchAll(/^(\w+)-(\w+) ..x[^/\n]*(\/.*)$/gm);
  return Array.from(lines, ([, start = "", end = "", path = ""]) => ({
    start: Number.parseInt(start, 16),
    end: Number.parseInt(end, 16),
    name: lastNameOf(path),
  })).filter(({ name }) => !systemLibrary.test(name));
}

/** The addresses are the next instruction's and then the top of the stack, where the nearest callers are. */
function placeOf(addresses: number[], code: Mapping[]): string | undefined {
  for (const address of addresses) {
    const name = code.find(({ start, end }) => address >= start && address < end)?.name;
    if (name) return mpiLibrary.test(name) ? inMpi : name;
  }
  return undefined;
}

/** A thread that sleeps is left alone, since a pause makes some system calls fail. */
function runningThreadOf(pid: number): number | undefined {
  const isRunning = (thread: number): boolean => statOf(pid, thread)?.fields[0] === "R";
  return isRunning(pid) ? pid : namesIn(`/proc/${pid}/task`).slice(0, 64).map(Number).find(isRunning);
}

/** Sets `runsIn` for each running task that may be traced. */
export async function findPlaces(tasks: TaskState[], isOver: () => boolean, endsAt: number): Promise<void> {
  const watched = tasks
    .filter(({ state }) => state === "running")
    .map((task) => ({ task, code: codeOf(task.pid!), places: [] as string[] }));
  for (let glance = 0; glance < glances && watched.length > 0 && !isOver(); glance++) {
    const running = watched.flatMap((each) => {
      const thread = runningThreadOf(each.task.pid!);
      return thread ? [{ ...each, thread }] : [];
    });
    const threads = running.map(({ thread }) => thread);
    for (const [at, addresses] of (
      orNothing(() => host.glanceAt(threads, longestGlanceMs)) ?? []
    ).entries()) {
      const place = placeOf(addresses, running[at]!.code);
      if (place) running[at]!.places.push(place);
    }
    if (now() > endsAt) break;
    await sleep(betweenGlancesMs);
  }
  for (const { task, places } of watched) {
    const own = places.filter((place) => place !== inMpi);
    const [commonest] = groupsOf(own, (place) => place).sort((a, b) => b.length - a.length);
    task.runsIn = 2 * own.length < places.length ? inMpi : commonest?.[0];
  }
}
