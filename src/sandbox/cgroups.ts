import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

/** This process's cgroup in each hierarchy that is mounted. */
function ownCgroups(): string[] {
  const mounts = readFileSync("/proc/self/mountinfo", "utf8")
    .split("\n")
    .map((line) => {
      const [mount = "", filesystem = ""] = line.split(" - ");
      const [, , , root = "", path = ""] = mount.split(" ");
      const [type, , options = ""] = filesystem.split(" ");
      return { root, path, type, options: options.split(",") };
    });
  const lines = readFileSync("/proc/self/cgroup", "utf8").matchAll(/^\d+:([^:]*):(.*)$/gm);
  return [...lines].flatMap(([, controllers = "", path = ""]) => {
    const mount = mounts.find(({ type, options }) =>
      controllers
        ? type === "cgroup" && options.includes(controllers.split(",")[0] ?? "")
        : type === "cgroup2",
    );
    return mount ? [join(mount.path, relative(mount.root, path))] : [];
  });
}

/** The cgroups for a sandbox, nested under the caller's own. runc makes containers' cgroups inside them. */
export function planCgroups(id: string): string[] {
  return ownCgroups().map((parent) => join(parent, `muster-${id}`));
}

function make(cgroup: string): void {
  mkdirSync(cgroup, { recursive: true });
  // On cgroup v1, a new cpuset admits no process until it is given CPUs and memory.
  if (!existsSync(join(cgroup, "tasks"))) return;
  for (const file of ["cpuset.cpus", "cpuset.mems"]) {
    if (existsSync(join(cgroup, file)))
      writeFileSync(join(cgroup, file), readFileSync(join(dirname(cgroup), file)));
  }
}

/** Makes the cgroups, and returns the files to which a process writes its id in order to join them. */
export function createCgroups(cgroups: string[]): string[] {
  return cgroups.map((cgroup) => {
    // Processes join a child cgroup, because on cgroup v2 runc creates containers' cgroups beside its own.
    const leaf = join(cgroup, "node");
    make(cgroup);
    make(leaf);
    return join(leaf, "cgroup.procs");
  });
}

/** Removes a cgroup and those under it. It throws EBUSY while a process is still inside. */
export function removeCgroup(cgroup: string): void {
  if (!existsSync(cgroup)) return;
  for (const entry of readdirSync(cgroup, { withFileTypes: true })) {
    if (entry.isDirectory()) removeCgroup(join(cgroup, entry.name));
  }
  rmdirSync(cgroup);
}
