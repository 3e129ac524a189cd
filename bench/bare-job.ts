import { jobs } from "../src/kube/resources.ts";
import { images } from "../src/sandbox/layout.ts";
import { secondsTaken } from "./async.ts";
import { BenchSandbox } from "./sandbox.ts";

let serial = 0;

/** Each sample has a new name, so that it finds nothing of an earlier one in the DNS cache. */
export const nextName = (): string => `b${serial++}`;

export function untilJobIsComplete(sandbox: BenchSandbox, name: string): Promise<unknown> {
  return sandbox.waitFor(jobs, name, ({ status }) =>
    status?.conditions?.some(({ type }) => type === "Complete"),
  );
}

/** The seconds that Kubernetes alone takes to complete an Indexed Job whose pods run `true`. */
export async function timeBareJob(
  sandbox: BenchSandbox,
  completions: number,
  parallelism = completions,
): Promise<number> {
  const name = nextName();
  const spec = {
    restartPolicy: "Never",
    containers: [{ name: "main", image: images.flux, command: ["true"] }],
  };
  const seconds = await secondsTaken(async () => {
    await sandbox.create(jobs, name, {
      completionMode: "Indexed",
      completions,
      parallelism,
      template: { spec },
    });
    await untilJobIsComplete(sandbox, name);
  });
  await sandbox.cleanUp();
  return seconds;
}

export async function bootAndWarmUp(...flags: string[]): Promise<BenchSandbox> {
  const sandbox = await BenchSandbox.bootWithFlux(...flags);
  // This Job warms the node up, so that the first sample does not pay for the image's first use.
  await timeBareJob(sandbox, 1);
  return sandbox;
}
