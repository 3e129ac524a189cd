import { muster } from "./cli.ts";

/**
 * The tests' sandbox has the DNS settings that are hardest on start-up, and a domain that nothing can assume.
 * MUSTER_TEST_SANDBOX names one to use and leave up, which spares a boot for each run.
 */
export default async function setup({ provide }) {
  const kept = process.env.MUSTER_TEST_SANDBOX;
  const name = ["--name", kept ?? "test"];
  if (!kept) await muster(["sandbox", "down", ...name]);
  const up = await muster(["sandbox", "up", ...name, "--dns-cache", "30", "--cluster-domain", "kube.local"]);
  if (up.code !== 0) throw new Error(up.stderr);
  const sandbox = JSON.parse((await muster(["sandbox", "status", ...name, "-o", "json"])).stdout);
  if (kept) await muster(["install", "--crds-only", "--kubeconfig", sandbox.kubeconfig]);
  provide("sandbox", sandbox);
  return async () => void (kept || (await muster(["sandbox", "down", ...name])));
}
