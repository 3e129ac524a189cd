import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { pause } from "../kube/backoff.ts";
import { messageOf } from "../kube/errors.ts";
import { SandboxError } from "./layout.ts";
import { processGroupOf } from "./processes.ts";

interface Cgroup {
  /** The controllers of its hierarchy under cgroup v1, as `mount` takes them. It is empty under cgroup v2. */
  controllers: string;
  path: string;
}

/** The child cgroup for a machine's own processes. Its containers' cgroups are beside it. */
export const systemCgroup = "system";
/** The child cgroup to which the caller's processes move under cgroup v2. */
const callerCgroup = "muster-caller";

/** This process's cgroup in each v1 hierarchy, or else its v2 cgroup. A host that has both is used as v1. */
export function ownCgroups(): Cgroup[] {
  const mounts = readFileSync("/proc/self/mountinfo", "utf8")
    .split("\n")
    .map((line) => {
      const [mount = "", filesystem = ""] = line.split(" - ");
      const [, , , root = "", path = ""] = mount.split(" ");
      const [type, , options = ""] = filesystem.split(" ");
      return { root, path, type, options: options.split(",") };
    });
  const lines = readFileSync("/proc/self/cgroup", "utf8").matchAll(/^\d+:([^:]*):(.*)$/gm);
  const all = [...lines].flatMap(([, controllers = "", path = ""]) => {
    const mount = mounts.findLast(({ type, options }) =>
      controllers
        ? type === "cgroup" && options.includes(controllers.split(",")[0] ?? "")
        : type === "cgroup2",
    );
    return mount ? [{ controllers, path: join(mount.path, relative(mount.root, path)) }] : [];
  });
  const isV2 = existsSync("/sys/fs/cgroup/cgroup.controllers");
  return all.filter(({ controllers }) => (controllers === "") === isV2);
}

/** The cgroups for a sandbox, nested under the caller's own. */
export function planCgroups(id: string): string[] {
  return ownCgroups().map(({ path }) =>
    join(basename(path) === callerCgroup ? dirname(path) : path, `muster-${id}`),
  );
}

function readWords(file: string): string[] {
  return readFileSync(file, "utf8").match(/\S+/g) ?? [];
}

/**
 * Lets the children of a v2 cgroup have limits. The kernel refuses this while the cgroup holds processes,
 * unless it is the root. So they move to a child first, but only if all of them are part of the caller's own
 * command, as they are under `systemd-run --scope`.
 */
function enableControllers(cgroup: string): void {
  const available = readWords(join(cgroup, "cgroup.controllers"));
  const isRoot = !existsSync(join(cgroup, "cgroup.type"));
  const members = isRoot ? [] : readWords(join(cgroup, "cgroup.procs")).map(Number);
  const ownGroup = processGroupOf(process.pid);
  if (members.some((pid) => processGroupOf(pid) !== ownGroup))
    throw new SandboxError(`other programs share the cgroup ${cgroup}`);
  if (!available.includes("cpu") || !available.includes("memory"))
    throw new SandboxError(`the cgroup ${cgroup} lacks the cpu or the memory controller`);
  for (const pid of members) {
    mkdirSync(join(cgroup, callerCgroup), { recursive: true });
    writeFileSync(join(cgroup, callerCgroup, "cgroup.procs"), String(pid));
  }
  writeFileSync(join(cgroup, "cgroup.subtree_control"), "+cpu +memory");
}

function make(cgroup: string): void {
  if (!existsSync(cgroup)) mkdirSync(cgroup);
  // On cgroup v1, a new cpuset admits no process until it is given CPUs and memory.
  if (!existsSync(join(cgroup, "tasks"))) return;
  for (const file of ["cpuset.cpus", "cpuset.mems"]) {
    if (existsSync(join(cgroup, file)))
      writeFileSync(join(cgroup, file), readFileSync(join(dirname(cgroup), file)));
  }
}

/** Makes the cgroups of a machine. Throws if they could not enforce CPU and memory limits. */
export function createCgroups(cgroups: string[]): void {
  for (const cgroup of cgroups) {
    if (existsSync(join(dirname(cgroup), "cgroup.controllers"))) enableControllers(dirname(cgroup));
    make(cgroup);
    make(join(cgroup, systemCgroup));
  }
  const has = (...files: string[]): boolean =>
    cgroups.some((cgroup) => files.some((file) => existsSync(join(cgroup, file))));
  if (!has("cpu.max", "cpu.cfs_quota_us") || !has("memory.max", "memory.limit_in_bytes"))
    throw new SandboxError("this host has no cgroups for CPU time and memory");
}

/** Gives a machine's own processes this many times the usual share of a busy CPU, among the cgroups beside theirs. */
export function weighSystem(cgroups: string[], factor: number): void {
  for (const [file, usual] of Object.entries({ "cpu.weight": 100, "cpu.shares": 1024 })) {
    const paths = cgroups.map((cgroup) => join(cgroup, systemCgroup, file));
    for (const path of paths.filter(existsSync)) writeFileSync(path, String(usual * factor));
  }
}

/** Removes a cgroup and those under it. It throws EBUSY while a process is still inside. */
function remove(cgroup: string): void {
  if (!existsSync(cgroup)) return;
  for (const entry of readdirSync(cgroup, { withFileTypes: true })) {
    if (entry.isDirectory()) remove(join(cgroup, entry.name));
  }
  rmdirSync(cgroup);
}

/** Removes the cgroups of a machine that has been killed, as soon as the kernel has ended all its processes. */
export async function removeCgroups(cgroups: string[]): Promise<void> {
  for (const deadline = Date.now() + 60_000; ; await pause(50)) {
    try {
      for (const cgroup of cgroups) remove(cgroup);
      return;
    } catch (cause) {
      if (Date.now() > deadline)
        throw new SandboxError(`the sandbox will not stop: ${messageOf(cause)}`, { cause });
    }
  }
}
