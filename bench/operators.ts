import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { parse } from "yaml";
import type { CustomResourceDefinition, KubeObject } from "../src/kube/objects.ts";
import { definitions } from "../src/kube/resources.ts";
import { run } from "../src/sandbox/commands.ts";
import { type OperatorProcess, startOperator } from "./operator-process.ts";
import type { BenchSandbox } from "./sandbox.ts";

/** An operator that the benchmarks compare with others. */
export interface Operator {
  /** The name under which its samples are reported. */
  name: string;
  /** Replaces the sandbox's CRDs with this operator's own. */
  installCrds: (sandbox: BenchSandbox) => Promise<void>;
  start: (sandbox: BenchSandbox) => Promise<OperatorProcess>;
}

export interface MusterBuild extends Operator {
  program: string;
  /** Runs a command of this build that prints objects, and returns them. */
  printedObjects: (...args: string[]) => Promise<KubeObject[]>;
}

async function replaceCrd(
  { client }: BenchSandbox,
  { metadata, spec }: CustomResourceDefinition,
): Promise<void> {
  const before = await client.get(definitions, metadata);
  if (!before) throw new Error(`the sandbox has no CRD named ${metadata.name}`);
  const after = await client.replace(definitions, {
    metadata: { ...metadata, resourceVersion: before.metadata.resourceVersion },
    spec,
  });
  // The API server goes on using the old schema for a moment after a CRD changes.
  if (after.metadata.generation !== before.metadata.generation) await setTimeout(2000);
}

export function programIn(checkout: string): string {
  return join(checkout, "dist/muster.js");
}

/** Muster, from a checkout that has been built. Only its command line is used, so it may be of another version. */
export function musterBuild(name: string, checkout: string): MusterBuild {
  const program = programIn(checkout);
  const printedObjects = async (...args: string[]) => {
    const output = await run(process.execPath, [program, ...args, "-o", "json"]);
    return (JSON.parse(output) as { items: KubeObject[] }).items;
  };
  return {
    name,
    program,
    printedObjects,
    installCrds: async (sandbox) => {
      const objects = await printedObjects("install", "--crds-only", "--dry-run");
      const crds = objects.filter(
        (object): object is CustomResourceDefinition => object.kind === definitions.kind,
      );
      await Promise.all(crds.map((crd) => replaceCrd(sandbox, crd)));
    },
    start: (sandbox) =>
      startOperator(sandbox, process.execPath, [program, "operator"], '"controller":"minicluster"'),
  };
}

export const thisBuild = musterBuild("Muster", ".");

/** The Flux Operator, from a binary that the user has built. */
export function fluxOperator(name: string, program: string, crdFile: string): Operator {
  const flags = ["--metrics-bind-address=0", "--health-probe-bind-address=0"];
  return {
    name,
    installCrds: (sandbox) =>
      replaceCrd(sandbox, parse(readFileSync(crdFile, "utf8")) as CustomResourceDefinition),
    start: (sandbox) => startOperator(sandbox, program, flags, "Starting workers"),
  };
}

/** Runs `work` while the operator runs under its own CRDs, and then stops the operator. */
export async function withOperator<T>(
  sandbox: BenchSandbox,
  operator: Operator,
  work: (running: OperatorProcess) => Promise<T>,
): Promise<T> {
  await operator.installCrds(sandbox);
  const running = await operator.start(sandbox);
  return work(running).finally(running.stop);
}
