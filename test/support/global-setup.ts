import { muster } from "./cli.ts";
// Importing this checks MUSTER_TEST_REQUIRE, so that a mistake in it is reported before the boot.
import "./optional.ts";

const kept = process.env.MUSTER_TEST_SANDBOX;
const sandbox = (...args) => muster(["sandbox", ...args, "--name", kept ?? "test"]);

/** The tests' sandbox has the DNS settings that are hardest on start-up, and a domain that nothing can assume. */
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
 * Each project calls this, and all share one sandbox.
 * MUSTER_TEST_SANDBOX names one to use and leave up, which spares a boot for each run.
 */
export default async function setup({ provide }) {
  provide("sandbox", await (globalThis.testSandbox ??= boot()));
  return async () => void (kept || (await sandbox("down")));
}
