import { namesIn } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { ProcessTable, systemCallOf } from "../system/process-table.ts";
import { ownPid } from "../system/processes.ts";

/** The numbers of `read`, `readv` and `splice`. Each has the descriptor to read as its first argument. */
const readCalls: Record<string, number[]> = { x86_64: [0, 19, 275], aarch64: [63, 65, 76] };

/** The threads that are blocked in a read of a pipe, of which `descriptor` is an end. */
export function blockedReadersOf(descriptor: number, machine: string): number[] {
  const pipe = host.readlink(`/proc/self/fd/${descriptor}`);
  const threads = new ProcessTable()
    .trees([ownPid])
    .flatMap((pid) => namesIn(`/proc/${pid}/task`).map(Number));
  return threads.filter((thread) => {
    const { call, argument } = systemCallOf(thread);
    return (
      readCalls[machine]!.includes(call) &&
      orNothing(() => host.readlink(`/proc/${thread}/fd/${argument}`)) === pipe
    );
  });
}
