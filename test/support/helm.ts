import { start } from "./cli.ts";
import { sandbox } from "./site.ts";
import { tool } from "./tools.ts";

export const chart = "deploy/chart";

/** Runs Helm on the sandbox. Values, if they come last, are passed as a file. */
export async function helm(...args) {
  const input = typeof args.at(-1) === "object" ? JSON.stringify(args.pop()) : "";
  const { code, stdout, stderr } = await start(
    await tool("helm", "kubernetes-helm"),
    [...args, ...(input ? ["--values", "-"] : [])],
    {
      input,
      env: { KUBECONFIG: sandbox.kubeconfig },
    },
  ).done;
  if (code !== 0) throw new Error(stderr);
  return stdout;
}
