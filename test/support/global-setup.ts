import { muster } from "./cli.ts";
// Importing this checks MUSTER_TEST_REQUIRE, so that a mistake in it is reported before the boot.
import "./optional.ts";

const kept = process.env.MUSTER_TEST_SANDBOX;
const sandbox = (name, ...args) => muster(["sandbox", ...args, "--name", name]);

async function statusOf(name) {
  const { code, stdout } = await sandbox(name, "status", "-o", "json");
  return code === 0 ? JSON.parse(stdout) : undefined;
}

/** The sandbox caches DNS misses, which can slow a start, and has an unusual domain, to catch code that assumes one. */
async function boot(name, shape) {
  if (!kept) await sandbox(name, "down");
  // A run that was interrupted may have left a node stopped or cut off.
  for (const node of (await statusOf(name))?.nodes ?? []) {
    if (node.state !== "running") await sandbox(name, "node", "start", node.name);
  }
  const flags = `${shape} --dns-cache 30 --cluster-domain kube.local`;
  const { code, stderr } = await sandbox(name, "up", ...flags.split(" "));
  if (stderr.includes("no Infinispan is to be had"))
    console.error(`The tests that need Infinispan cannot run.\n${stderr}`);
  else if (code !== 0) throw new Error(stderr);
  const status = await statusOf(name);
  if (kept) await muster(["install", "--crds-only", "--kubeconfig", status.kubeconfig]);
  return status;
}

const usual = "--operator --infinispan --with openmpi,busybox,busybox-bash,old-glibc,entrypoint";

/** The projects that have a sandbox of their own, and its flags. */
const ownSandboxes = {
  api: "--nodes 0",
  nodes: `--nodes 4 ${usual}`,
  programs: "--nodes 3 --with lammps,torch",
  "programs-extra": "--nodes 3 --with openmpi,openmpi4,intelmpi,lammps,redis",
};

/**
 * Every vitest project that needs a cluster calls this. Most share a sandbox of a single node. MUSTER_TEST_SANDBOX
 * names a sandbox to use and leave up, which saves a boot on each run. A project's own has its name added to that.
 */
export default async function setup({ name: project, provide }) {
  const name = [kept ?? "test", ...(project in ownSandboxes ? [project] : [])].join("-");
  globalThis.testSandboxes ??= {};
  provide("sandbox", await (globalThis.testSandboxes[name] ??= boot(name, ownSandboxes[project] ?? usual)));
  return async () => void (kept || (await sandbox(name, "down")));
}
