import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { architectures, buildHosts, hostLicences } from "./hosts.ts";
import { digestOf } from "./toolchain.ts";

/** The most bytes of one ConfigMap. */
const largestConfigMap = 2 ** 20;

/** One of the agent's scripts. Its names are kept, so that the stack of an error can be read. */
export async function bundleForHost(entry: string): Promise<Buffer> {
  const { outputFiles } = await build({
    entryPoints: [entry],
    bundle: true,
    write: false,
    platform: "neutral",
    conditions: ["agent"],
    format: "iife",
    target: "es2023",
    loader: { ".sh": "text" },
    minifySyntax: true,
    minifyWhitespace: true,
    logLevel: "warning",
  });
  return Buffer.from(outputFiles[0]!.contents);
}

/**
 * Builds the agent into build/, and resolves with the licence files of what its hosts include.
 * - `agent/` has its files as a pod sees them, which the tests run.
 * - `agent-files.txt` has the same as JSON, by ConfigMap, and `agent-digest.txt` their digest. The operator imports both.
 */
export async function buildAgent(): Promise<Record<string, string>> {
  const hosts = await buildHosts();
  const ofMachine = (machine: string): Record<string, Buffer> => ({
    [`host-${machine}`]: readFileSync(join(hosts, machine, "host")),
    [`port-guard-${machine}.so`]: readFileSync(join(hosts, machine, "port-guard.so")),
  });
  const parts = {
    script: {
      agent: readFileSync("src/agent/start.sh"),
      "agent.js": await bundleForHost("src/minicluster/runtimes/agent.ts"),
      "helper.js": await bundleForHost("src/minicluster/runtimes/helpers.ts"),
      "slurm.js": await bundleForHost("src/minicluster/runtimes/slurm/agent/commands/main.ts"),
    },
    ...Object.fromEntries(Object.entries(architectures).map(([name, machine]) => [name, ofMachine(machine)])),
  };
  rmSync("build", { recursive: true, force: true });
  mkdirSync("build/agent", { recursive: true });
  for (const [part, files] of Object.entries(parts)) {
    if (Buffer.concat(Object.values(files)).length > largestConfigMap)
      throw new Error(`the agent's part ${part} does not fit a ConfigMap`);
    for (const [name, bytes] of Object.entries(files)) {
      writeFileSync(join("build/agent", name), bytes);
      chmodSync(join("build/agent", name), 0o755);
    }
  }
  const json = JSON.stringify(parts, function (this: Record<string, unknown>, key, value: unknown) {
    return this[key] instanceof Buffer ? this[key].toString("base64") : value;
  });
  writeFileSync("build/agent-files.txt", json);
  writeFileSync("build/agent-digest.txt", digestOf([json]));
  return hostLicences(hosts);
}
