/** For tests that boot a sandbox of their own, and check what it does to the host. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { readIfPresent } from "../../src/sandbox/processes.ts";
import { muster } from "./cli.ts";
import { manifest } from "./specs.ts";

/** Lists the folders under `path`, but not those of other sandboxes, which come and go meanwhile. */
function cgroupsUnder(path) {
  const children = (existsSync(path) ? readdirSync(path, { withFileTypes: true }) : []).filter(
    (entry) => entry.isDirectory() && !entry.name.startsWith("muster-"),
  );
  return [path, ...children.flatMap(({ name }) => cgroupsUnder(join(path, name)))];
}

/** What no sandbox may change: the host's mounts, links, routes and forwarding, and its cgroups of either version. */
export function hostView() {
  const files = ["/proc/self/mountinfo", "/proc/net/route", "/proc/sys/net/ipv4/ip_forward"];
  return {
    files: files.map((file) => readFileSync(file, "utf8")),
    links: readdirSync("/sys/class/net"),
    containerCgroups: cgroupsUnder("/sys/fs/cgroup").filter((path) => /k8s\.io|kubepods/.test(path)),
  };
}

/** The names of the live processes that have a line with this text in their /proc file, such as `cgroup`. */
export function processesWith(file, text) {
  return readdirSync("/proc")
    .filter((pid) => /^\d+$/.test(pid) && readIfPresent(`/proc/${pid}/${file}`)?.includes(text))
    .flatMap((pid) => /\((.*)\) [^Z]/.exec(readIfPresent(`/proc/${pid}/stat`) ?? "")?.[1] ?? []);
}

/** A sandbox of this name. `cli` runs a muster command, if that is to be done in some other way than usual. */
export function ownSandbox(name, cli = muster) {
  const command = (...args) => cli(["sandbox", ...args, "--name", name]);
  const inspect = async () => {
    const status = JSON.parse((await command("status", "-o", "json")).stdout);
    const folder = dirname(status.kubeconfig);
    return { ...status, folder, ...JSON.parse(readFileSync(join(folder, "state.json"), "utf8")) };
  };
  const run = async (spec, object = "c") =>
    muster(["run", "-", "--timeout", "120", "--kubeconfig", (await inspect()).kubeconfig], {
      input: JSON.stringify(manifest(spec, object)),
    });
  return { command, inspect, run };
}
