import { muster } from "./cli.ts";
// Importing this checks MUSTER_TEST_REQUIRE, so that a mistake in it is reported before the boot.
import "./optional.ts";

const kept = process.env.MUSTER_TEST_SANDBOX;
const sandbox = (...args) => muster(["sandbox", ...args, "--name", kept ?? "test"]);

/** The sandbox caches DNS misses, which can slow a start, and has an unusual domain, to catch code that assumes one. */
async function boot() {
  if (!kept) await sandbox("down");
  const { code, stderr } = await sandbox(
    "up",
    "--dns-cache",
    "30",
    "--cluster-domain",
    "kube.local",
    "--operator",
    "--infinispan",
  );
  if (stderr.includes("no Infinispan is to be had"))
    console.error(`The tests that need Infinispan cannot run.\n${stderr}`);
  else if (code !== 0) throw new Error(stderr);
  const status = JSON.parse((await sandbox("status", "-o", "json")).stdout);
  if (kept) await muster(["install", "--crds-only", "--kubeconfig", status.kubeconfig]);
  return status;
}

/**
 * Every vitest project that needs a cluster calls this, and they share one sandbox.
 * MUSTER_TEST_SANDBOX names a sandbox to use and leave up, which saves a boot on each run.
 */
export default async function setup({ provide }) {
  provide("sandbox", await (globalThis.testSandbox ??= boot()));
  return async () => void (kept || (await sandbox("down")));
}
