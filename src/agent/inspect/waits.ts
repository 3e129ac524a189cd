import type { TaskState } from "../../protocol/tasks/survey.ts";
import { readText } from "../system/files.ts";
import { host, orNothing } from "../system/host.ts";
import { systemCallOf } from "../system/process-table.ts";

/** Says what a sleeping process waits in. */

export type Wait = Pick<TaskState, "waitsIn" | "waitsOn">;

/** A call's name, whether its first argument is a descriptor, and its numbers on amd64 and on arm64 with those of its variants. */
const calls: [name: string, hasDescriptor: boolean, amd64: number[], arm64: number[]][] = [
  ["read", true, [0, 17, 19, 295, 327], [63, 65, 67, 69, 286]],
  ["write", true, [1, 18, 20, 296, 328], [64, 66, 68, 70, 287]],
  ["recv", true, [45, 47, 299], [207, 212, 243]],
  ["send", true, [44, 46, 307], [206, 211, 269]],
  ["connect", false, [42], [203]],
  ["accept", false, [43, 288], [202, 242]],
  ["ioctl", true, [16], [29]],
  ["fcntl", true, [72], [25]],
  ["flock", true, [73], [32]],
  ["fsync", true, [74, 75], [82, 83]],
  ["close", false, [3], [57]],
  ["open", false, [2, 257, 437], [56, 437]],
  ["stat", false, [4, 5, 6, 262, 332], [79, 80, 291]],
  ["poll", false, [7, 271], [73]],
  ["select", false, [23, 270], [72]],
  ["epoll_wait", false, [232, 281, 441], [22, 441]],
  ["futex", false, [202, 449], [98, 449]],
  ["semop", false, [65, 220], [192, 193]],
  ["nanosleep", false, [35, 230], [101, 115]],
  ["pause", false, [34], []],
  ["sigwait", false, [128, 130], [133, 137]],
  ["wait", false, [61, 247], [95, 260]],
];

/**
 * The kernel's own function tells the call where the number is hidden, as for another user's process. It also does for a
 * sleep that a debugger has interrupted, which goes on under the number of `restart_syscall`.
 */
const callsByFunction: [RegExp, string][] = [
  [/nanosleep/, "nanosleep"],
  [/futex/, "futex"],
  [/^do_wait$/, "wait"],
  [/^(do_sys_poll|poll_schedule_timeout)/, "poll"],
];

function targetOf(pid: number, descriptor: number): string | undefined {
  const link = orNothing(() => host.readlink(`/proc/${pid}/fd/${descriptor}`));
  const [, kind] = /^(pipe|socket):/.exec(link ?? "") ?? [];
  return kind ? `a ${kind}` : link;
}

export function waitOf(pid: number, machine: string): Wait {
  const { call, argument } = systemCallOf(pid);
  const known = calls.find(([, , amd64, arm64]) => (machine === "aarch64" ? arm64 : amd64).includes(call));
  if (known) return { waitsIn: known[0], waitsOn: known[1] ? targetOf(pid, argument) : undefined };
  const inKernel = readText(`/proc/${pid}/wchan`)?.replace(/^0$|\..*/, "") || undefined;
  return { waitsIn: callsByFunction.find(([pattern]) => pattern.test(inKernel ?? ""))?.[1] ?? inKernel };
}
